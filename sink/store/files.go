package store

import (
	"context"
	"io"
)

// Files is what bookkeeping and the commands that look at published data need
// of a store. Paths are absolute. Its calls end as a Store's do.
type Files interface {
	// List returns what dir holds, sorted by name. A missing dir is empty.
	List(ctx context.Context, dir string) ([]Entry, error)
	// Get opens a file. The error wraps fs.ErrNotExist if there is none.
	Get(ctx context.Context, path string) (io.ReadCloser, error)
	// Put makes a small file hold data, durably, and creates its parents. A
	// reader sees the old content or the new, and never neither. A failure may
	// leave one of draft's hidden names in draft.Dir, which must exist or be one of the parents.
	Put(ctx context.Context, path string, data []byte, draft File) error
	// Delete removes a file, durably. A missing file is not an error.
	Delete(ctx context.Context, path string) error
}

// Entry is a file or folder in a listing.
type Entry struct {
	Name  string
	Size  int64
	IsDir bool
}
