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

func (s folder) Put(_ context.Context, path string, data []byte, draft store.File) error {
	return explain("write", path, s.put(path, data, filepath.Join(draft.Dir, draft.NewHiddenName())))
}

func (s folder) put(path string, data []byte, draft string) error {
	dir := filepath.Dir(path)
	if err := fsys.MakeDirs(s.disk, dir, 0o777); err != nil {
		return err
	}
	if len(data) == 0 { // a marker needs no draft
		if err := fsys.WriteAt(s.disk, path, nil, 0); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		if info, err := s.disk.Lstat(path); err != nil {
			return err
		} else if info.Size == 0 {
			return s.disk.Sync(dir)
		}
	}
	return fsys.ReplaceVia(s.disk, path, draft, bytes.NewReader(data))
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
