package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"millrace/sink"
)

// write delivers the queued batches in order, with checkpoints in between, until there are no more.
func (r *run) write(ctx context.Context) error {
	r.due = time.NewTimer(checkpointInterval)
	defer r.due.Stop()
	for {
		j, more, err := await(ctx, r, r.queue, nil)
		if !more {
			return err
		}
		// A stop does not wait for a flow that is stuck. What is still queued has no position yet, so it is read again.
		if proceed, err := r.awaitInterceptors(ctx, j); !proceed {
			return err
		}
		for err = sink.ErrUnavailable; errors.Is(err, sink.ErrUnavailable); err = r.deliver(ctx, j) {
			if proceed, err := r.awaitRoom(ctx, j); !proceed {
				return err
			}
		}
		if err != nil {
			return err
		}
		r.budget.Release(j.size)
		r.buffered.Add(-j.size)
		j.release()
		// Senders that queue up behind one another share a checkpoint.
		if r.urgent && (len(r.queue) == 0 || time.Since(r.checkpointed) > longestAnswer) {
			if err := r.checkpointNow(ctx, false); err != nil {
				return err
			}
		}
	}
}

// await receives from c, and makes checkpoints as they fall due meanwhile. It gives up, with no error, when quit closes.
func await[T any](ctx context.Context, r *run, c <-chan T, quit <-chan struct{}) (value T, ok bool, err error) {
	for {
		select {
		case value, ok = <-c:
			return value, ok, nil
		case <-quit:
			return value, false, nil
		case <-ctx.Done():
			return value, false, context.Cause(ctx)
		case <-r.due.C:
			if err := r.checkpointNow(ctx, false); err != nil {
				return value, false, err
			}
		}
	}
}

func (r *run) awaitInterceptors(ctx context.Context, j *job) (proceed bool, err error) {
	finished := func() bool {
		select {
		case <-j.done:
			return true
		default:
			return false
		}
	}
	if _, _, err := await(ctx, r, j.done, r.reading.Done()); err != nil || finished() {
		return err == nil, err
	}
	grace, cancel := context.WithTimeout(ctx, checkpointInterval)
	defer cancel()
	_, _, err = await(ctx, r, j.done, grace.Done())
	return err == nil && finished(), err
}

func (r *run) awaitRoom(ctx context.Context, j *job) (proceed bool, err error) {
	full := j.room()
	if full == nil {
		return true, nil
	}
	// What was written must be durable before anything can take it away.
	if err := r.checkpointNow(ctx, false); err != nil {
		return false, err
	}
	defer r.trouble.set(pausedKey, nil)
	for began := time.Now(); full != nil; full = j.room() {
		if err := r.deadlock(j); err != nil {
			return false, err
		}
		waited := time.Since(began)
		if waited > checkpointInterval && r.accepting.Swap(false) {
			r.agent.log.Warn("paused", "flow", r.name, "error", full)
		}
		if !r.accepting.Load() {
			r.trouble.set(pausedKey, full)
		}
		if _, ok, err := await(ctx, r, time.After(min(time.Millisecond+waited/4, checkpointInterval/4)), r.reading.Done()); !ok {
			return false, err
		}
	}
	if !r.accepting.Swap(true) {
		r.agent.log.Info("resumed", "flow", r.name)
	}
	return true, nil
}

func (r *run) checkpointNow(ctx context.Context, last bool) error {
	if why := r.noCheckpoint(); why != nil && last {
		return fmt.Errorf("stopped while %w", why)
	} else if why != nil {
		r.beat()
		r.due.Reset(checkpointInterval)
		return nil
	}
	began := time.Now()
	tasks, err := r.checkpoint(ctx, last)
	if err != nil {
		return err
	}
	r.publisher.add(tasks)
	r.trouble.set("", nil)
	r.beat()
	r.checkpointed = time.Now()
	// With thousands of files to sync a checkpoint is slow, and must not take all the time.
	r.due.Reset(max(checkpointInterval, min(2*time.Since(began), 10*checkpointInterval)))
	return nil
}
