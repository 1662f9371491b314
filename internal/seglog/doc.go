// Package seglog is an append-only log of events in numbered segment files. The
// file channel and the reject store are built on it.
//
// The ledger, not the files, says what the log holds: each segment's length,
// and running totals. So recovery reads no segment. Bytes past a recorded
// length are never looked at, a segment that is not recorded is deleted, and
// writing goes on in a new one.
//
// A segment is a run of records, one for each event, with integers big-endian:
//
//	record  = F5 'M' 'R' 01  length:u32  checksum:u32  payload
//	payload = time:i64  (len(name)+1:uvarint name len(value):uvarint value)...  00  body
//
// The fourth byte is the format's version. The checksum is the CRC-32C of the
// payload, started from the low 32 bits of the record's place in the whole log,
// so that a copy of a record inside a body does not pass for one. After damage
// the reader looks for the next mark that begins a sound record, and so loses
// only the events that were hit.
package seglog
