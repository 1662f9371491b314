// Package taildir is the source that follows growing and rotating log files.
//
// It keeps two things apart. A node is a file on disk, known by its inode. A
// cursor is a place in some content, known by a fingerprint: a hash of the first
// line, and one of the last kilobyte before the offset. Only cursors are stored.
//
// A cursor stays on its node under any name, for as long as the fingerprint
// holds, which every read checks. When the node vanishes or the fingerprint
// fails (truncation, a reused inode), the cursor is lost, and moves to any unread
// file beside it or one folder down that has its content: a copy, a gzipped copy,
// or the same file under new inode numbers. Before a file is read from its start it
// is compared with the known ones, so that a copy made for rotation is not read twice.
//
// A file whose name does not match is read only as a rotated form of one that
// does: either a lost cursor moves to it, or it was written while nobody was reading
// that log, since the agent's first start, and has a rotation suffix or is named
// as the log's earlier files were.
package taildir
