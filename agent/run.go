package agent

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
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
