package local

import (
	"context"
	"io"

	"millrace/internal/fsys"
)

// Fetch implements store.Fetcher.
func (s folder) Fetch(_ context.Context, path string, limit int64) (data []byte, err error) {
	if path, err = s.disk.Resolve(path); err != nil {
		return nil, err
	}
	err = fsys.Read(s.disk, path, func(r io.Reader) error {
		data, err = io.ReadAll(io.LimitReader(r, limit))
		return err
	})
	return data, err
}
