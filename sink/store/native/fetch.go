package native

import (
	"context"
	"io"
	"io/fs"

	"github.com/colinmarc/hdfs/v2"
)

// Fetch implements store.Fetcher.
func (n *nameNode) Fetch(ctx context.Context, path string, limit int64) (data []byte, err error) {
	err = n.call(ctx, func(c *hdfs.Client) error {
		file, err := c.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		if file.Stat().IsDir() {
			return &fs.PathError{Op: "read the directory", Path: path, Err: fs.ErrNotExist}
		}
		data, err = io.ReadAll(io.LimitReader(file, limit))
		return err
	})
	return data, err
}
