// Package staging is the writer that the file sinks share. It builds each
// bucket's file on the local disk, already compressed, and uploads it whole.
//
// A file goes through these states, and the ledger records each:
//
//	open       grows; a checkpoint syncs it and records its length and checksum
//	sealed     has its format's trailer, and will not grow again
//	uploaded   a complete hidden copy is in the store; the record has its token
//	published  the copy has its final name; the record and the local file are deleted
//
// Recovery deletes files that have no record, cuts open ones back to their
// recorded length, seals them, and publishes by the same code as ever. The
// record holds the format's Finish, so this needs nothing from the configuration.
// A Finish with a conversion uploads a converted copy, made anew for each attempt.
//
// The "uploaded" record is what makes publishing exactly once. Without it, a
// crash just after the rename would upload the file again, and if a job had
// meanwhile moved the first one away, its events would arrive twice. With it,
// the only thing ever repeated is the rename of one hidden name.
package staging
