// Package fsys is the seam between millrace and the local disk. Everything
// that a guarantee rests on goes through it, so that tests can fail any call
// and cut the power after it.
package fsys

import (
	"io"
	"io/fs"
	"time"
)

// FS is a file system. Paths are absolute. Nothing is durable until Sync has
// covered it: a file for its bytes, a directory for the names in it.
type FS interface {
	// Open opens a regular file for reading.
	Open(path string) (File, error)
	// Create makes a new file and fails if the name is taken.
	Create(path string) (File, error)
	// Update opens an existing file for writing.
	Update(path string) (File, error)
	// Sync makes the given files and directories durable, in no set order.
	Sync(paths ...string) error
	// Evict hints that a synced file will not be read soon, so that it need not stay in the page cache.
	Evict(path string)

	Mkdir(path string, perm fs.FileMode) error
	Rename(from, to string) error
	Link(from, to string) error
	Remove(path string) error

	// Lstat describes path itself, even if it is a symbolic link.
	Lstat(path string) (Info, error)
	// List returns the names in a directory, sorted.
	List(dir string) ([]string, error)
	// Resolve follows every symbolic link in path.
	Resolve(path string) (string, error)
	// Space reports on the volume that holds path.
	Space(path string) (Space, error)
}

// File is an open file.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Stat() (Info, error)
	Truncate(size int64) error
}

// ID tells files apart for as long as they exist. A deleted file's ID is reused.
type ID struct{ Device, Inode uint64 }

// Info describes a file.
type Info struct {
	ID       ID
	Type     fs.FileMode // zero for a regular file
	Size     int64
	Modified time.Time
}

// Space is the size of a volume and what an unprivileged user can still write to it.
type Space struct{ Total, Free int64 }
