package dfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

var errStalled = errors.New("no progress within hdfs.callTimeout")

// onActive offers a repeatable call to each NameNode in turn, starting with
// the one that answered last.
func (s *hdfsStore) onActive(ctx context.Context, call func(context.Context, NameNode) error) error {
	var failures error
	first := int(s.active.Load())
	for i := range s.nodes {
		at := (first + i) % len(s.nodes)
		err := s.watch(ctx, func(ctx context.Context) error { return call(ctx, s.nodes[at]) })
		if errors.Is(err, errStalled) {
			err = fmt.Errorf("%w: %w", ErrUnavailable, err)
		}
		if !errors.Is(err, ErrUnavailable) {
			if ctx.Err() == nil {
				s.active.Store(int32(at))
			}
			return err
		}
		if err = fmt.Errorf("%s: %w", s.cluster.Addresses[at], err); failures != nil {
			err = fmt.Errorf("%w; %w", failures, err)
		}
		failures = err
	}
	return failures
}

type progressKey struct{}

type watchdog struct {
	timer   *time.Timer
	timeout time.Duration
}

// watch cancels a call that goes for the call timeout without progress.
func (s *hdfsStore) watch(ctx context.Context, call func(context.Context) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	watched, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout := s.cluster.CallTimeout
	timer := time.AfterFunc(timeout, func() { cancel(errStalled) })
	defer timer.Stop()

	err := call(context.WithValue(watched, progressKey{}, watchdog{timer, timeout}))
	switch cause := context.Cause(watched); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case cause != nil && !errors.Is(err, cause):
		return cause
	}
	return err
}

// progress gives the watched call that ctx belongs to a new timeout.
func progress(ctx context.Context) {
	w := ctx.Value(progressKey{}).(watchdog)
	w.timer.Reset(w.timeout)
}

// pause suspends that timeout until the next progress.
func pause(ctx context.Context) { ctx.Value(progressKey{}).(watchdog).timer.Stop() }

// progressReader takes each read as a sign that the bytes before it were sent.
type progressReader struct {
	ctx  context.Context
	file io.ReaderAt
}

func (r progressReader) ReadAt(p []byte, offset int64) (int, error) {
	progress(r.ctx)
	n, err := r.file.ReadAt(p, offset)
	if err != nil && n < len(p) {
		return n, &localError{err}
	}
	return n, nil
}
