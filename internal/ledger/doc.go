// Package ledger is the agent's durable state: small keys and values, grouped
// in one space for each component, and changed in atomic transactions.
//
// The file "ledger" holds, with integers big-endian:
//
//	file   = "millrace ledger 1\n" record...
//	record = length:u32 crc32c(length):u32 crc32c(payload):u32 payload
//	payload = (space key value)...
//
// Each of the three is a uvarint length and that many bytes; a value's length
// is stored plus one, and zero deletes the key.
//
// The first record is a snapshot, put in place by rename. Each later one holds the
// transactions that were waiting, and is appended and synced. So only the last record
// can be torn by a crash, and never the first: any other bad record is damage, and the
// ledger refuses to open. Close leaves a snapshot alone, which has no such blind spot.
//
// After a failed write or sync, nobody knows what the file holds. The failed
// transaction is left out of memory, and Settle replaces the file with a
// snapshot before anything else is written. A ledger that was just opened is
// treated the same way, since its last record may exist only in the page cache.
//
// The empty file "ledger.exists" tells a lost ledger from a first start.
package ledger
