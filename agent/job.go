package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"sync"
	"time"

	"millrace/event"
	"millrace/internal/rejects"
	"millrace/source"
)

// job is a batch on its way through a flow.
type job struct {
	input  *input
	batch  event.Batch
	stages []stage          // what the source and each interceptor so far passed on
	before []event.Event    // as they were before the present interceptor
	mark   *event.Watermark // that holds once it is delivered
	routed int              // how many of the input's routes have it
	size   int64
	done   chan struct{}

	replayed *rejects.Step // if the batch came from the reject store
}

type stage struct {
	load
	rejected int64
}

var jobs = sync.Pool{New: func() any { return new(job) }}

// read returns the input's next batch, or the error of its source's Read. A batch may carry only a watermark.
func (in *input) read(ctx context.Context) (*job, error) {
	j, began := jobs.Get().(*job), time.Now()
	err := in.fill(ctx, j)
	if idle, ended := errors.Is(err, source.ErrIdle), errors.Is(err, io.EOF); err == nil || idle || ended {
		j.mark = in.nextWatermark(began, idle, ended)
	}
	if err != nil && j.mark == nil {
		j.release()
		return nil, err
	}
	j.size = j.batch.Footprint()
	j.passed(in.part, 0)
	j.batch.Remember()
	return j, nil
}

func (j *job) release() {
	const largestKept = 2 << 20
	if j.batch.Reset(); cap(j.batch.Data) <= largestKept {
		*j = job{batch: j.batch, stages: j.stages[:0], before: j.before[:0]}
		jobs.Put(j)
	}
}

// passed notes what p left of the batch, which had the given number of rejects before.
func (j *job) passed(p *part, rejectsBefore int) {
	j.batch.Compact()
	j.stages = append(j.stages, stage{loadOf(&j.batch), signRejects(p, &j.batch, rejectsBefore)})
	p.offer(&j.batch)
}

// signRejects names p as the cause of the rejects after the given number, and returns how many they are.
func signRejects(p *part, b *event.Batch, before int) int64 {
	for i := before; i < len(b.Rejects); i++ {
		b.Rejects[i].Component = p.name
	}
	return int64(len(b.Rejects) - before)
}

// intercept runs the interceptors that the batch has yet to pass. After an error it can be called again.
func (j *job) intercept(ctx context.Context) error {
	for _, p := range j.input.part.chain[len(j.stages)-1:] {
		before := len(j.batch.Rejects)
		if len(j.batch.Events) > 0 {
			if err := j.runInterceptor(ctx, p); err != nil {
				return blame(p, err)
			}
		}
		j.passed(p, before)
	}
	return nil
}

// runInterceptor leaves the batch as it was if p fails. If p panics, it finds the events that are to blame.
func (j *job) runInterceptor(ctx context.Context, p *part) (err error) {
	b, rejected := &j.batch, len(j.batch.Rejects)
	// A batch's buffers only grow, so the events are all that has to be kept.
	j.before = append(j.before[:0], b.Events...)
	undo := func() { b.Events, b.Rejects = append(b.Events[:0], j.before...), b.Rejects[:rejected] }
	if err = guarded(ctx, p, b); err == nil {
		return nil
	}
	undo()
	crash, panicked := errors.AsType[*panicError](err)
	if !panicked {
		return err
	}
	p.env.Log.Error("an interceptor panicked; the events that cause it are rejected", "stack", crash.stack)
	var kept []event.Event
	for _, e := range j.before {
		b.Events = append(b.Events[:0], e)
		before := len(b.Rejects)
		if err := guarded(ctx, p, b); errors.As(err, &crash) {
			b.Rejects = b.Rejects[:before]
			b.Reject(&e, "panic", err.Error())
		} else if err != nil {
			undo()
			return err
		} else {
			kept = append(kept, b.Events...)
		}
	}
	b.Events = kept
	return nil
}

type panicError struct{ value, stack string }

func (p *panicError) Error() string { return p.value }

func guarded(ctx context.Context, p *part, b *event.Batch) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &panicError{fmt.Sprint(value), string(debug.Stack())}
		}
	}()
	return p.interceptor.Intercept(ctx, b)
}
