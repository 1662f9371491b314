package store

import (
	"context"
	"errors"
	"fmt"
)

// Fetcher is a Store that can also read a small file, such as a schema.
type Fetcher interface {
	// Fetch returns up to limit bytes from the start of a file. A missing one is fs.ErrNotExist.
	Fetch(ctx context.Context, path string, limit int64) ([]byte, error)
}

// ErrUnreachable, wrapped in Fetch's error, means that the fault lies with the store and not with the path.
var ErrUnreachable = errors.New("the store cannot be reached")

// Fetch opens a store for the sake of one small file.
func Fetch(ctx context.Context, endpoint string, settings Settings, path string, limit int64) ([]byte, error) {
	opened, err := Open(endpoint, settings)
	if err != nil {
		return nil, err
	}
	defer func() { _ = opened.Close() }() // nothing was written
	if fetcher, ok := opened.(Fetcher); ok {
		return fetcher.Fetch(ctx, path, limit)
	}
	return nil, fmt.Errorf("read from %s: %w", endpoint, errors.ErrUnsupported)
}
