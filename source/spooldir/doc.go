// Package spooldir is the source that reads finished files from a folder.
//
// A file that is being read has a record in the ledger, which travels with its
// batches: an offset, and a fingerprint of the bytes before it. The batch with
// the file's last event says that it is done. Once that batch is durable, the
// file is marked (renamed, deleted, or noted in the tracker folder), the folder
// is synced, and only then is the record deleted. Every step can be repeated, so
// a crash anywhere neither loses nor repeats an event.
//
// A file that no longer matches its fingerprint is another file, and is read from
// its start. One that has only grown is read on from the offset.
package spooldir
