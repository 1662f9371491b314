package dfs

import (
	"bytes"
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"millrace/sink/store"
)

func (s *hdfsStore) List(ctx context.Context, dir string) ([]store.Entry, error) {
	entries, err := s.list(ctx, dir, func(string) bool { return true })
	slices.SortFunc(entries, func(a, b store.Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, s.explain("list", dir, err)
}

func (s *hdfsStore) list(ctx context.Context, dir string, wanted func(name string) bool) (entries []store.Entry, err error) {
	err = s.onActive(ctx, func(ctx context.Context, node NameNode) error {
		entries = nil
		return node.List(ctx, dir, func(entry store.Entry) {
			if progress(ctx); wanted(entry.Name) {
				entries = append(entries, entry)
			}
		})
	})
	if missing(err) {
		return nil, nil
	}
	return entries, err
}

func (s *hdfsStore) Put(ctx context.Context, name string, data []byte, draft store.File) error {
	return s.explain("write", name, s.put(ctx, name, data, draft))
}

func (s *hdfsStore) put(ctx context.Context, name string, data []byte, draft store.File) error {
	if err := s.makeDirs(ctx, path.Dir(name)); err != nil {
		return err
	}
	if len(data) == 0 { // a marker needs no draft
		info, err := s.stat(ctx, name)
		if err == nil && info.Size == 0 && !info.IsDir || missing(err) && s.create(ctx, name, bytes.NewReader(nil), 0, false) == nil {
			return nil
		}
	}
	written, err := s.write(ctx, draft.Dir, draft.NewHiddenName, bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return err
	}
	hidden := path.Join(draft.Dir, written)
	if err = s.rename(ctx, hidden, name); err != nil {
		_ = s.cleanUp(ctx, hidden) // or a rename that timed out could undo a later Put
	}
	return err
}

func (s *hdfsStore) Delete(ctx context.Context, name string) error {
	return s.explain("delete", name, s.remove(ctx, name))
}

// Get returns once the first byte has come, so that it can report a missing file.
func (s *hdfsStore) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	ctx, cancel := context.WithCancel(ctx)
	r, w := io.Pipe()
	d := &download{PipeReader: r, pipe: w, cancel: cancel, begun: make(chan struct{}), done: make(chan struct{})}
	context.AfterFunc(ctx, func() { _ = w.CloseWithError(ctx.Err()) })
	go func() {
		defer close(d.done)
		d.err = s.explain("read", name, s.read(ctx, name, d))
		_ = w.CloseWithError(d.err)
	}()
	select {
	case <-d.begun:
	case <-d.done:
		if d.err != nil {
			return nil, errors.Join(d.err, d.Close())
		}
	}
	return d, nil
}

// read starts afresh only while d has had nothing: the file may have been replaced since.
func (s *hdfsStore) read(ctx context.Context, name string, d *download) (err error) {
	for range maxTries {
		var last error
		err = s.onActive(ctx, func(ctx context.Context, node NameNode) error {
			if !d.flowing {
				d.call = ctx
				last = node.Read(ctx, name, d)
			}
			return last
		})
		if d.flowing || !errors.Is(err, ErrDataNode) || errors.Is(err, errStalled) {
			break
		}
	}
	return err
}

// download hands a file from the call that writes it to the caller of Get.
type download struct {
	*io.PipeReader
	pipe        *io.PipeWriter
	cancel      context.CancelFunc
	begun, done chan struct{}

	call    context.Context // of the watched call
	flowing bool
	err     error
}

func (d *download) Write(p []byte) (int, error) {
	if !d.flowing {
		d.flowing = true
		close(d.begun)
	}
	pause(d.call) // a slow reader is not a stalled cluster
	defer progress(d.call)
	return d.pipe.Write(p)
}

func (d *download) Close() error {
	d.cancel()
	<-d.done
	return nil
}
