package dfs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"sync/atomic"
	"syscall"
	"time"

	"millrace/sink/store"
)

const (
	// With one of three DataNodes down, a third of the tries can succeed.
	maxTries = 16
	// How long after a stalled write a first try counts as a retry.
	suspicion = 5 * time.Minute
	// How long the removal of a failed upload may outlast its context.
	cleanUpGrace = time.Second
)

type hdfsStore struct {
	cluster *Cluster
	nodes   []NameNode
	active  atomic.Int32 // index of the NameNode to try first
	stalled atomic.Int64 // Unix time of the last stalled write
}

func (s *hdfsStore) Upload(ctx context.Context, f store.File) (string, error) {
	token, err := s.upload(ctx, f)
	return token, s.explain("upload", f.Path(), err)
}

func (s *hdfsStore) upload(ctx context.Context, f store.File) (string, error) {
	staged, err := f.Open(s.cluster.Disk)
	if err != nil {
		return "", &localError{err}
	}
	defer func() { _ = staged.Close() }()
	if err := s.makeDirs(ctx, f.Dir); err != nil {
		return "", err
	}
	return s.write(ctx, f.Dir, f.NewHiddenName, staged, f.Size)
}

// write makes a file under a new name, which it returns. The NameNode keeps
// handing out a dead DataNode for ten minutes, so one failure says little.
func (s *hdfsStore) write(ctx context.Context, dir string, newName func() string, content io.ReaderAt, size int64) (string, error) {
	suspicious := time.Since(time.Unix(s.stalled.Load(), 0)) < suspicion
	for try := 1; ; try++ {
		name := newName()
		hidden := path.Join(dir, name)
		err := s.create(ctx, hidden, content, size, try > 1 || suspicious)
		if err == nil {
			return name, nil
		}
		switch removal := s.cleanUp(ctx, hidden); {
		case errors.Is(removal, ErrUnavailable) && ctx.Err() == nil:
			return "", removal // the true cause, even if it looked like a DataNode's fault
		case removal != nil || !errors.Is(err, ErrDataNode) || try == maxTries:
			return "", err
		case errors.Is(err, errStalled):
			// The write may yet run. Only an error tells the caller to sweep.
			s.stalled.Store(time.Now().Unix())
			return "", err
		}
	}
}

func (s *hdfsStore) create(ctx context.Context, name string, content io.ReaderAt, size int64, retry bool) error {
	err := s.watch(ctx, func(ctx context.Context) error {
		return s.nodes[s.active.Load()].Create(ctx, name, io.NewSectionReader(progressReader{ctx, content}, 0, size), retry)
	})
	if errors.Is(err, errStalled) {
		return fmt.Errorf("%w: %w", ErrDataNode, err)
	} else if err != nil {
		return err
	}
	info, err := s.stat(ctx, name)
	if err == nil && info.Size != size {
		return fmt.Errorf("%w: the copy has %d bytes, not %d", ErrDataNode, info.Size, size)
	}
	return err
}

// cleanUp removes a file, with a brief try even after ctx has ended.
func (s *hdfsStore) cleanUp(ctx context.Context, name string) error {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(cleanUpGrace, cancel) })()
	return s.remove(longer, name)
}

func (s *hdfsStore) Commit(ctx context.Context, f store.File, token string) error {
	return s.explain("publish", f.Path(), s.commit(ctx, f, path.Join(f.Dir, token)))
}

func (s *hdfsStore) commit(ctx context.Context, f store.File, hidden string) error {
	info, err := s.stat(ctx, f.Path())
	if missing(err) {
		err = s.rename(ctx, hidden, f.Path())
		if !missing(err) {
			return err
		}
		// A rename whose reply was lost may have run since the first look.
		if info, err = s.stat(ctx, f.Path()); missing(err) {
			return store.ErrGone
		}
	}
	if err != nil {
		return err
	}
	if info.IsDir || info.Size != f.Size {
		return store.ErrTaken
	}
	// A NameNode shows a rename before its journal has it. A later change is
	// answered only once the journal has both.
	err = s.onActive(ctx, func(ctx context.Context, node NameNode) error { return node.Touch(ctx, f.Path()) })
	// A file that was moved or locked since then has had such a change already.
	if err != nil && !missing(err) && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return s.remove(ctx, hidden)
}

func (s *hdfsStore) Sweep(ctx context.Context, f store.File, keep string) error {
	stale, err := s.list(ctx, f.Dir, func(name string) bool { return f.Owns(name) && name != keep })
	for i := 0; i < len(stale) && err == nil; i++ {
		err = s.remove(ctx, path.Join(f.Dir, stale[i].Name))
	}
	return s.explain("clear up after", f.Path(), err)
}

func (s *hdfsStore) Probe(ctx context.Context, dir string) error {
	return s.explain("write under", dir, s.probe(ctx, dir))
}

// probe writes to the deepest directory that exists, which takes the same
// rights as making the missing ones there.
func (s *hdfsStore) probe(ctx context.Context, dir string) error {
	info, err := s.stat(ctx, dir)
	switch {
	case missing(err) && path.Dir(dir) != dir:
		return s.probe(ctx, path.Dir(dir))
	case err != nil:
		return err
	case !info.IsDir:
		return fmt.Errorf("%s: %w", dir, syscall.ENOTDIR)
	}
	name, err := s.write(ctx, dir, store.ProbeName, bytes.NewReader([]byte{'\n'}), 1)
	if err != nil {
		return err
	}
	return s.cleanUp(ctx, path.Join(dir, name))
}

func (s *hdfsStore) Close() error {
	for _, node := range s.nodes {
		node.Close()
	}
	return nil
}

func (s *hdfsStore) stat(ctx context.Context, name string) (info Info, err error) {
	err = s.onActive(ctx, func(ctx context.Context, node NameNode) (err error) {
		info, err = node.Stat(ctx, name)
		return err
	})
	return info, err
}

func (s *hdfsStore) makeDirs(ctx context.Context, dir string) error {
	return s.onActive(ctx, func(ctx context.Context, node NameNode) error { return node.MakeDirs(ctx, dir) })
}

func (s *hdfsStore) rename(ctx context.Context, from, to string) error {
	return s.onActive(ctx, func(ctx context.Context, node NameNode) error { return node.Rename(ctx, from, to) })
}

func (s *hdfsStore) remove(ctx context.Context, name string) error {
	err := s.onActive(ctx, func(ctx context.Context, node NameNode) error { return node.Remove(ctx, name) })
	if missing(err) {
		return nil
	}
	return err
}

// missing reports whether a NameNode said that a path does not exist.
func missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) && !errors.Is(err, ErrUnavailable)
}
