// Package local publishes files to a folder on this machine: file://.
package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"syscall"

	"millrace/component"
	"millrace/internal/fsys"
	"millrace/sink/store"
)

func init() { store.Register("file", open) }

type folder struct{ disk fsys.FS }

func open(authority string, settings store.Settings) (store.Store, error) {
	if authority != "" && authority != "localhost" {
		return nil, component.WithRemedy(fmt.Errorf("file://%s names another host", authority),
			"write file:///%s for an absolute path, or ./%[1]s for a relative one", authority)
	}
	return folder{settings.Disk}, nil
}

func (s folder) Upload(ctx context.Context, f store.File) (string, error) {
	token := f.NewHiddenName()
	hidden := filepath.Join(f.Dir, token)
	if err := s.place(ctx, f, hidden); err != nil {
		_ = fsys.Discard(s.disk, hidden) // Sweep finds it if this fails too
		return "", explain("upload", f.Path(), err)
	}
	return token, nil
}

func (s folder) place(ctx context.Context, f store.File, hidden string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := fsys.MakeDirs(s.disk, f.Dir, 0o777); err != nil {
		return err
	}
	// A link fails across volumes, and on those that have no links.
	if s.disk.Link(f.Staged, hidden) != nil {
		if err := s.copy(ctx, f.Staged, hidden); err != nil {
			return err
		}
	}
	info, err := s.disk.Lstat(hidden)
	if err != nil {
		return err
	}
	if info.Size != f.Size {
		return fmt.Errorf("the copy of %s has %d bytes, not %d", f.Staged, info.Size, f.Size)
	}
	s.disk.Evict(hidden)
	return s.disk.Sync(f.Dir)
}

func (s folder) copy(ctx context.Context, from, to string) error {
	file, err := s.disk.Create(to)
	if err != nil {
		return err
	}
	err = fsys.Read(s.disk, from, func(r io.Reader) error {
		for w := io.NewOffsetWriter(file, 0); ctx.Err() == nil; {
			if _, err := io.CopyN(w, r, 4<<20); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
		}
		return ctx.Err()
	})
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return s.disk.Sync(to)
}

func (s folder) Commit(ctx context.Context, f store.File, token string) error {
	return explain("publish", f.Path(), s.commit(ctx, f, filepath.Join(f.Dir, token)))
}

func (s folder) commit(ctx context.Context, f store.File, hidden string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	info, err := s.disk.Lstat(f.Path())
	if errors.Is(err, fs.ErrNotExist) {
		if err = s.disk.Rename(hidden, f.Path()); err == nil {
			return s.disk.Sync(f.Dir)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		info, err = s.disk.Lstat(f.Path()) // another collector may have renamed it since the first look
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return store.ErrGone
	case err != nil:
		return err
	case info.Size != f.Size:
		return store.ErrTaken
	default:
		if err := fsys.Discard(s.disk, hidden); err != nil {
			return err
		}
	}
	// Also after an earlier rename: that attempt may have ended before this step.
	return s.disk.Sync(f.Dir)
}

func (s folder) Sweep(ctx context.Context, f store.File, keep string) error {
	return explain("clear up after", f.Path(), s.sweep(ctx, f, keep))
}

func (s folder) sweep(ctx context.Context, f store.File, keep string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	names, err := s.disk.List(f.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	for _, name := range names {
		if f.Owns(name) && name != keep {
			if err := fsys.Discard(s.disk, filepath.Join(f.Dir, name)); err != nil {
				return err
			}
		}
	}
	return nil // the Upload or Commit that follows syncs the directory
}

// Probe writes to the deepest directory that exists, which takes the same
// rights as making the missing ones there.
func (s folder) Probe(ctx context.Context, dir string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	existing := dir
	for existing != filepath.Dir(existing) {
		if _, err := s.disk.Lstat(existing); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		existing = filepath.Dir(existing)
	}
	probe := filepath.Join(existing, store.ProbeName())
	err := fsys.WriteAt(s.disk, probe, []byte{'\n'}, 0)
	if removal := fsys.Discard(s.disk, probe); err == nil {
		err = removal
	}
	return explain("write under", dir, err)
}

func (folder) Close() error { return nil }

func explain(action, path string, err error) error {
	if err == nil {
		return nil
	}
	err = fmt.Errorf("%s %s: %w", action, path, err)
	switch {
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return component.WithRemedy(err, "let the agent's user write to that directory; under systemd, also add it to ReadWritePaths")
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return component.WithRemedy(err, "free some space on that volume, or raise its quota")
	case errors.Is(err, syscall.ENOTDIR):
		return component.WithRemedy(err, "move the file that is in the way, or change hdfs.path")
	}
	return err
}
