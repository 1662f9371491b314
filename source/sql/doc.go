// Package sql is the source that reads a table of MySQL or PostgreSQL. It reads in
// passes. Each is one SELECT, and so one consistent view, streamed into batches.
//
// A snapshot (snapshot.go) is one pass a day. Its batches are Unfinished up to the
// last, which records the day: one checkpoint holds all of its rows and that record,
// and no checkpoint holds some.
//
// A follower (follow.go) reads in the order of a column. A transaction may commit after
// others with higher values, so the highest value read is no safe place to go on from.
// It keeps instead:
//
//   - the floor: every row below it has been delivered, and no more can come;
//   - the recent rows (recent.go): a digest of each delivered row at or above the floor.
//
// Each pass reads from the floor and leaves out the recent rows. The floor rises by what
// the late-commit window allows (window.go). When there are too many recent rows the
// pass stops and waits for the floor, so that the state is bounded and only time is lost.
// Rows that are already below the floor's next place need no digest: a checkpoint
// falls only between two different values of theirs, and moves the floor there.
//
// In the ledger, with NAME the option of that name, escaped as in a URL:
//
//	NAME/position             position, as JSON
//	NAME/recent/VALUE/DIGEST  the digest of the row's content, as a JSON string
//
// VALUE is the row's ordinal in decimal, and DIGEST is that of its key. A digest is the
// first 16 bytes of the SHA-256 of JSON text, in hexadecimal: of the key's values with a
// comma after each, or of the row's likewise.
package sql
