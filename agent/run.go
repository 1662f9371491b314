package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"millrace/sink"
	"millrace/source"
)

const (
	checkpointInterval = time.Second
	longestAnswer      = 50 * time.Millisecond // that a waiting sender is kept for the sake of later ones
	// Bounds the batches in flight when they are small; bytes bound them when they are large.
	queueLength = 256
)

// running is the part of a flow that belongs to its goroutines.
type running struct {
	stopInputs, abort context.CancelFunc
	done              chan struct{}
	err               error // why it ended with work left; set before done closes

	hasFailed bool
	trouble   trouble      // that is no one part's
	heartbeat atomic.Int64 // when its loop last came round
	accepting atomic.Bool
	buffered  atomic.Int64
	tasks     atomic.Int64
}

// start runs the flow until its inputs end or are stopped, and its tasks are done.
func (f *flow) start() {
	var ctx, reading context.Context
	ctx, f.abort = context.WithCancel(context.Background())
	reading, f.stopInputs = context.WithCancel(ctx)
	f.done = make(chan struct{})
	f.beat()
	go func() {
		defer close(f.done)
		var retry backoff
		for {
			began := time.Now()
			f.err = f.run(ctx, reading)
			if f.accepting.Store(false); f.err == nil || ctx.Err() != nil {
				return
			}
			f.report(f.err, "the flow failed, and will go on from its last checkpoint")
			if time.Since(began) > time.Minute {
				retry = backoff{}
			}
			if f.beat(); !retry.wait(reading) {
				return
			}
		}
	}()
}

func (f *flow) beat() { f.heartbeat.Store(time.Now().UnixNano()) }

// report logs err and shows it in the status until the flow next makes a checkpoint.
func (f *flow) report(err error, message string) {
	f.hasFailed = true
	f.trouble.set("", err)
	if culprit, ok := errors.AsType[*fault](err); ok {
		culprit.part.meter.errors.Inc()
	}
	f.agent.log.Error(message, "flow", f.name, "error", err)
}

// run is one life of the flow, from a recovery to an error or a clean end.
func (f *flow) run(ctx, reading context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	r := &run{flow: f, queue: make(chan *job, queueLength), budget: semaphore.NewWeighted(f.buffer), publisher: newPublisher(ctx, cancel, f)}
	var stopReading context.CancelFunc
	r.reading, stopReading = context.WithCancel(reading)
	defer func() {
		cancel(nil)
		stopReading()
		r.workers.Wait()
		r.publisher.wait()
		f.buffered.Store(0)
	}()

	tasks, err := f.recover(ctx)
	if err != nil {
		return err
	}
	r.publisher.add(tasks)
	f.accepting.Store(true)

	var readers sync.WaitGroup
	for _, in := range f.withReplays() {
		readers.Go(func() {
			if err := r.read(ctx, in); err != nil {
				cancel(blame(in.part, err))
			}
		})
	}
	r.workers.Go(func() {
		if readers.Wait(); !f.agent.options.Once {
			<-r.reading.Done() // a daemon's flow goes on expiring and publishing
		}
		close(r.queue)
	})

	if err := r.write(ctx); err != nil {
		return err
	}
	f.accepting.Store(false)
	if err := r.checkpointNow(ctx, true); err != nil {
		return err
	}
	r.publisher.wait()
	return context.Cause(ctx)
}

type run struct {
	*flow
	reading      context.Context
	queue        chan *job
	budget       *semaphore.Weighted
	workers      sync.WaitGroup
	publisher    *publisher
	due          *time.Timer
	checkpointed time.Time
}

// read queues an input's batches, and sets the interceptors to work on each.
func (r *run) read(ctx context.Context, in *input) error {
	for draining := false; ; {
		if r.reading.Err() != nil && !draining {
			drainer, ok := in.part.source.(source.Drainer)
			if !ok || in.replays || ctx.Err() != nil {
				return nil
			}
			drainer.Drain()
			draining = true
		}
		j, err := in.read(ctx)
		switch {
		case errors.Is(err, source.ErrIdle) && !draining:
			in.wait(r.reading)
			continue
		case errors.Is(err, io.EOF) || errors.Is(err, source.ErrIdle):
			return nil
		case err != nil:
			return err
		}
		j.size, j.done = min(j.size, r.buffer), make(chan struct{})
		if err := r.budget.Acquire(ctx, j.size); err != nil {
			return nil
		}
		r.buffered.Add(j.size)
		r.workers.Go(func() { r.intercept(ctx, j) })
		select {
		case r.queue <- j:
		case <-ctx.Done():
			return nil
		}
	}
}

func (in *input) wait(ctx context.Context) {
	if in.replays {
		in.part.rejects.Wait(ctx)
		return
	}
	if in.marked {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, watermarkInterval)
		defer cancel()
	}
	in.part.source.Wait(ctx)
}

func (r *run) intercept(ctx context.Context, j *job) {
	var retry backoff
	var waiting *part
	for {
		err := j.intercept(ctx)
		if waiting != nil {
			waiting.trouble.set("", nil)
		}
		culprit, failed := errors.AsType[*fault](err)
		if !failed {
			close(j.done)
			return
		}
		if ctx.Err() != nil {
			return
		}
		waiting = culprit.part
		waiting.fail("", culprit.err, "the flow waits for an interceptor")
		retry.wait(ctx)
	}
}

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
