package memfs

import (
	"io"
	"slices"

	"millrace/internal/fsys"
)

type file struct {
	fs   *FS
	n    *inode
	path string
}

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	f.fs.mu.Lock()
	n := copy(p, f.n.data[min(offset, int64(len(f.n.data))):])
	f.fs.mu.Unlock()
	err := f.fs.enter(Op{Name: "read", Path: f.path, Data: p[:n]})
	defer f.fs.mu.Unlock()
	switch {
	case err != nil:
		return 0, err
	case n < len(p):
		return n, io.EOF
	}
	return n, nil
}

func (f *file) WriteAt(p []byte, offset int64) (int, error) {
	err := f.fs.enter(Op{Name: "write", Path: f.path, Mutates: true})
	defer f.fs.mu.Unlock()
	if err != nil && Killed(err) {
		return 0, err
	} else if err != nil {
		p = p[:f.fs.random.IntN(len(p)+1)]
	}
	f.n.record(change{offset: offset, data: slices.Clone(p)})
	return len(p), err
}

func (f *file) Truncate(size int64) error {
	err := f.fs.enter(Op{Name: "truncate", Path: f.path, Mutates: true})
	defer f.fs.mu.Unlock()
	if err == nil {
		f.n.record(change{offset: size, truncate: true})
	}
	return err
}

func (f *file) Stat() (fsys.Info, error) {
	err := f.fs.enter(Op{Name: "fstat", Path: f.path})
	defer f.fs.mu.Unlock()
	return f.fs.infoOf(f.n), err
}

func (f *file) Close() error {
	err := f.fs.enter(Op{Name: "close", Path: f.path})
	defer f.fs.mu.Unlock()
	if !Killed(err) {
		f.n.opens--
	}
	return err
}
