// Package parquet writes events as the rows of Parquet files.
//
// A Parquet file is valid only once its footer is written, so it cannot be cut
// back to a checkpoint. Rows are therefore staged in a form that can, and
// converted when the file is published. An event is checked and taken apart as
// it is staged, while it can still be rejected; the conversion cannot refuse a row.
//
// A staged file is a run of frames, with numbers in little-endian order:
//
//	frame  = length:u32  crc32c:u32  Snappy block of that length
//	entry  = leaf:uvarint  repetition:u8  definition:u8  [length:uvarint  value]
//
// The first frame holds the file's Settings as JSON, so that it converts the same
// way under any later configuration. Each other frame holds the entries of whole
// rows. An entry has a value, in Parquet's plain encoding, if its definition level
// is its leaf's highest.
package parquet
