package fsys

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// OS is the real file system.
type OS struct{}

// Enough for the journal to commit many files at once, few enough to keep descriptors spare.
const parallelSyncs = 16

func (OS) Open(path string) (File, error) {
	// Without O_NONBLOCK, a FIFO put in a log's place would hang the caller.
	return open(path, os.O_RDONLY|syscall.O_NONBLOCK)
}

func (OS) Create(path string) (File, error) { return open(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL) }
func (OS) Update(path string) (File, error) { return open(path, os.O_WRONLY) }

func (OS) Sync(paths ...string) error {
	var syncs errgroup.Group
	syncs.SetLimit(parallelSyncs)
	for _, path := range paths {
		syncs.Go(func() error {
			f, err := os.Open(path)
			if err != nil {
				return err
			}
			return errors.Join(f.Sync(), f.Close())
		})
	}
	return syncs.Wait()
}

func (OS) Mkdir(path string, perm fs.FileMode) error { return os.Mkdir(path, perm) }
func (OS) Rename(from, to string) error              { return os.Rename(from, to) }
func (OS) Link(from, to string) error                { return os.Link(from, to) }
func (OS) Remove(path string) error                  { return os.Remove(path) }
func (OS) Resolve(path string) (string, error)       { return filepath.EvalSymlinks(path) }

// Lstat avoids os.Lstat, whose garbage counts when a scan covers 50,000 files.
func (OS) Lstat(path string) (Info, error) {
	var st syscall.Stat_t
	if err := syscall.Lstat(path, &st); err != nil {
		return Info{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return infoOf(&st), nil
}

func (OS) List(dir string) ([]string, error) {
	f, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	names, err := f.Readdirnames(0)
	slices.Sort(names)
	return names, errors.Join(err, f.Close())
}

func (OS) Space(path string) (Space, error) {
	var st syscall.Statfs_t
	if err := syscall.Statfs(path, &st); err != nil {
		return Space{}, &fs.PathError{Op: "statfs", Path: path, Err: err}
	}
	return Space{Total: int64(st.Blocks) * st.Bsize, Free: int64(st.Bavail) * st.Bsize}, nil
}

type osFile struct{ *os.File }

func open(path string, flag int) (File, error) {
	f, err := os.OpenFile(path, flag, 0o666)
	if err != nil {
		return nil, err
	}
	return osFile{f}, nil
}

func (f osFile) Stat() (Info, error) {
	info, err := f.File.Stat()
	if err != nil {
		return Info{}, err
	}
	return infoOf(info.Sys().(*syscall.Stat_t)), nil
}

func infoOf(st *syscall.Stat_t) Info {
	info := Info{ID: ID{st.Dev, st.Ino}, Size: st.Size, Modified: time.Unix(st.Mtim.Unix())}
	switch st.Mode & syscall.S_IFMT {
	case syscall.S_IFREG:
	case syscall.S_IFDIR:
		info.Type = fs.ModeDir
	case syscall.S_IFLNK:
		info.Type = fs.ModeSymlink
	default:
		info.Type = fs.ModeIrregular
	}
	return info
}
