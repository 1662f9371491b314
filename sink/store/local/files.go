package local

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"path/filepath"

	"millrace/internal/fsys"
	"millrace/sink/store"
)

func (s folder) List(_ context.Context, dir string) (entries []store.Entry, err error) {
	names, err := s.disk.List(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, name := range names {
		info, statErr := s.disk.Lstat(filepath.Join(dir, name))
		if statErr == nil {
			entries = append(entries, store.Entry{Name: name, Size: info.Size, IsDir: info.Type.IsDir()})
		} else if !errors.Is(statErr, fs.ErrNotExist) {
			err = statErr
		}
	}
	return entries, explain("list", dir, err)
}

func (s folder) Get(_ context.Context, path string) (io.ReadCloser, error) {
	f, err := s.disk.Open(path)
	if err != nil {
		return nil, explain("read", path, err)
	}
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(f, 0, math.MaxInt64), f}, nil
}

func (s folder) Put(_ context.Context, path string, data []byte) error {
	err := fsys.MakeDirs(s.disk, filepath.Dir(path), 0o777)
	if err == nil {
		err = fsys.Replace(s.disk, path, bytes.NewReader(data))
	}
	return explain("write", path, err)
}

func (s folder) Delete(_ context.Context, path string) error {
	err := fsys.Discard(s.disk, path)
	if err == nil {
		if err = s.disk.Sync(filepath.Dir(path)); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
	}
	return explain("delete", path, err)
}
