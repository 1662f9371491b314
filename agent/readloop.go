package agent

import (
	"context"
	"errors"
	"io"

	"millrace/source"
)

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
