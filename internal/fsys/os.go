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
	"golang.org/x/sys/unix"
)

// OS is the real file system.
type OS struct{}

// Enough for the journal to commit many files at once, few enough to keep descriptors spare.
const parallelSyncs = 16

func (OS) Open(path string) (File, error)   { return open(path, os.O_RDONLY) }
func (OS) Create(path string) (File, error) { return open(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL) }
func (OS) Update(path string) (File, error) { return open(path, os.O_WRONLY) }

func (OS) Sync(paths ...string) error {
	if len(paths) == 1 {
		return with(paths[0], (*os.File).Sync)
	}
	var syncs errgroup.Group
	syncs.SetLimit(parallelSyncs)
	for _, path := range paths {
		syncs.Go(func() error { return with(path, (*os.File).Sync) })
	}
	return syncs.Wait()
}

func (OS) Evict(path string) {
	_ = with(path, func(f *os.File) error { return unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED) })
}

func with(path string, use func(*os.File) error) error {
	f, err := openFile(path, os.O_RDONLY)
	if err != nil {
		return err
	}
	return errors.Join(use(f), f.Close())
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
	f, err := openFile(path, flag)
	if err != nil {
		return nil, err
	}
	return osFile{f}, nil
}

// openFile passes O_NONBLOCK, without which a FIFO put in a file's place would hang the caller.
// It does nothing to a regular file, and spares os.OpenFile four system calls.
func openFile(path string, flag int) (*os.File, error) {
	return os.OpenFile(path, flag|syscall.O_NONBLOCK, 0o666)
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
