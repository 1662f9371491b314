package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"

	"millrace/sink/store"
)

const (
	// Folder is where a root's books are.
	Folder = "_millrace"
	// Marker is the empty file that says that a bucket is complete.
	Marker = "_SUCCESS"

	formatVersion = 1
	largestEntry  = 64 << 20
)

// Root is a sink's root folder in a store.
type Root struct {
	Files store.Files
	Path  string

	drafts *drafts // set by By
}

// Book returns the path of something in the root's books.
func (r Root) Book(parts ...string) string {
	return path.Join(append([]string{r.Path, Folder}, parts...)...)
}

type versioned[T any] struct {
	Version int `json:"version"`
	Content T   `json:"content"`
}

// Save writes one entry of the books.
func Save[T any](ctx context.Context, root Root, path string, content T) error {
	data, err := json.Marshal(versioned[T]{formatVersion, content})
	if err != nil {
		return err
	}
	return root.Put(ctx, path, append(data, '\n'))
}

// Load reads what Save wrote. The error wraps fs.ErrNotExist if there is nothing.
func Load[T any](ctx context.Context, files store.Files, path string) (content T, err error) {
	in, err := files.Get(ctx, path)
	if err != nil {
		return content, err
	}
	data, err := io.ReadAll(io.LimitReader(in, largestEntry))
	if err = errors.Join(err, in.Close()); err != nil {
		return content, err
	}
	var entry versioned[T]
	if err := json.Unmarshal(data, &entry); err != nil {
		return content, fmt.Errorf("%s is damaged: %w", path, err)
	}
	if entry.Version != formatVersion {
		return content, fmt.Errorf("%s has a format that this version of millrace does not know; run a later one", path)
	}
	return entry.Content, nil
}
