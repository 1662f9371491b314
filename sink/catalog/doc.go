// Package catalog keeps the books of a root: which writers it has and how far
// each has come, what they published, and so which buckets are complete.
//
// It all lies under ROOT/_millrace, which Hive and Spark skip:
//
//	LAYOUT/layout.json          a path template, its zone, and the first registration
//	LAYOUT/writers/NAME@MS      a writer and its watermark
//	LAYOUT/writers/@MS          every bucket that ends by then has its _SUCCESS
//	receipts/BUCKET/ID.N.json   names, counts and checksums of published files
//	manifests/GROUP/ID          a Kafka collector's files on their way; see package staging
//	compactions/ID.STATE        a merge on its way; see package warehouse
//	.draft-AUTHOR-TIME-*        one of these being written
//
// Nothing is changed in place, since a write that timed out may land after a later
// one: a new version gets a new name, readers take the greatest, and the old one is
// deleted afterwards. With the watermark in the name, one listing shows all writers,
// and a writer changes its entry only when it passes a bucket's end.
//
// Each writer lists after its own change, so the last one to pass an end sees that
// all have, and writes the marker.
package catalog
