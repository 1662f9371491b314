package fsys

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
)

// MakeDirs creates dir and its missing parents, durably.
func MakeDirs(disk FS, dir string, perm fs.FileMode) error {
	parent := filepath.Dir(dir)
	if parent == dir {
		return nil
	}
	if _, err := disk.Lstat(dir); err != nil {
		if err := MakeDirs(disk, parent, perm); err != nil {
			return err
		}
		if err := disk.Mkdir(dir, perm); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	// Also for a directory that exists: whoever made it may have died before this step.
	// A parent that we may not read is not one that we made a directory in.
	if err := disk.Sync(parent); err != nil && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return nil
}

// WriteAt writes data to the file at path. Offset zero creates the file.
func WriteAt(disk FS, path string, data []byte, offset int64) error {
	open := disk.Update
	if offset == 0 {
		open = disk.Create
	}
	f, err := open(path)
	if err != nil {
		return err
	}
	_, err = f.WriteAt(data, offset)
	return errors.Join(err, f.Close())
}

// Read calls use with the bytes of the file at path.
func Read(disk FS, path string, use func(io.Reader) error) error {
	f, err := disk.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(use(io.NewSectionReader(f, 0, math.MaxInt64)), f.Close())
}

// ReadFile returns the whole file at path.
func ReadFile(disk FS, path string) (data []byte, err error) {
	err = Read(disk, path, func(r io.Reader) error {
		data, err = io.ReadAll(r)
		return err
	})
	return data, err
}

// Discard removes path if it exists.
func Discard(disk FS, path string) error {
	if err := disk.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Replace puts content at path durably: a crash leaves the old content or the new.
func Replace(disk FS, path string, content io.Reader) error {
	draft := path + ".new"
	if err := Discard(disk, draft); err != nil {
		return err
	}
	return ReplaceVia(disk, path, draft, content)
}

// ReplaceVia is Replace for a path that has several writers. Each gives a new name for its draft.
func ReplaceVia(disk FS, path, draft string, content io.Reader) error {
	f, err := disk.Create(draft)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.NewOffsetWriter(f, 0), content)
	if err = errors.Join(err, f.Close()); err == nil {
		err = disk.Sync(draft)
	}
	if err == nil {
		err = disk.Rename(draft, path)
	}
	if err != nil {
		return errors.Join(err, Discard(disk, draft))
	}
	return disk.Sync(slices.Compact([]string{filepath.Dir(path), filepath.Dir(draft)})...)
}
