package agent

import (
	"context"
	"fmt"
	"time"

	"millrace/event"
	"millrace/internal/ledger"
	"millrace/sink"
)

// flow is inputs and outputs under one checkpoint. Its steps start no goroutine:
// a run drives them, and so can a simulation.
type flow struct {
	agent    *Agent
	name     string
	parts    []*part
	inputs   []*input
	outputs  []*output
	buffer   int64
	shipping *shipping // nil if positions go to the ledger

	// Since the last checkpoint:
	positions []ledger.Update
	onDurable []func()
	tally     tally

	midBatch bool // some outputs have a batch that others lack, so there can be no checkpoint
	urgent   bool // a sender or a sink awaits the next one
	rejected event.Batch
	selected []event.Event
	running
}

type input struct {
	part    *part
	routes  []*route
	rejects *route

	marked            bool // the flow wants watermarks
	sent, delivered   event.Watermark
	replays, narrowed bool // see replay.go

	unfinished, furthest int // batches delivered of a run that has yet to end, and the most in any attempt at it
}

// task is a sink.Task and whose it is.
type task struct {
	sink.Task
	part *part
	lane string // tasks in one lane run in order
}

// fault is an error and the part that it came from.
type fault struct {
	part *part
	err  error
}

func (f *fault) Error() string { return fmt.Sprintf("%v: %v", f.part, f.err) }
func (f *fault) Unwrap() error { return f.err }

func blame(p *part, err error) error {
	if err == nil {
		return nil
	}
	return &fault{p, err}
}

// recover takes the flow back to its last checkpoint.
func (f *flow) recover(ctx context.Context) (tasks []task, err error) {
	if err := f.agent.ledger.Settle(); err != nil {
		return nil, err
	}
	if err := f.resolvePending(ctx); err != nil {
		return nil, err
	}
	f.positions, f.onDurable, f.tally, f.midBatch = nil, nil, tally{}, false
	f.beginShipping()
	for _, out := range f.outputs {
		found, err := out.sink.Recover(ctx)
		if err != nil {
			return nil, blame(out.part, err)
		}
		tasks = out.appendTasks(tasks, found)
	}
	for _, in := range f.inputs {
		in.marked, in.sent, in.delivered = f.wantsWatermarks(), event.Watermark{}, event.Watermark{}
		in.unfinished = 0
		if err := in.part.source.Resume(ctx); err != nil {
			return nil, blame(in.part, err)
		}
	}
	return tasks, nil
}

func (out *output) appendTasks(tasks []task, found []sink.Task) []task {
	for _, t := range found {
		tasks = append(tasks, task{t, out.part, t.Destination})
	}
	return tasks
}

// checkpoint makes all that was delivered durable, together with the positions that it came from.
func (f *flow) checkpoint(ctx context.Context, last bool) (tasks []task, err error) {
	if s := f.shipping; s != nil {
		s.positions, s.onDurable = append(s.positions, latest(f.positions)...), append(s.onDurable, f.onDurable...)
		f.positions, f.onDurable = nil, nil
	}
	start, updates, urgent := time.Now(), latest(f.positions), f.urgent
	f.advance()
	for _, out := range f.outputs {
		changes, err := out.sink.Prepare(ctx, last)
		if err != nil {
			return nil, blame(out.part, err)
		}
		if len(changes) > 0 {
			updates = append(updates, ledger.Update{Space: out.space, Changes: changes})
		}
	}
	if err := f.commit(ctx, updates); err != nil {
		return nil, err
	}
	// What a shipping flow reads after a failure may be the same events, over and over.
	moved := len(updates) > 0 || len(f.tally) > 0 && !f.hasFailed
	f.committed()

	for _, out := range f.outputs {
		found, err := out.sink.Commit(ctx)
		if err != nil {
			return nil, blame(out.part, err)
		}
		tasks = out.appendTasks(tasks, found)
	}
	if f.shipping != nil {
		shipped, err := f.shipping.ship(ctx, last || urgent)
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, shipped...)
	}
	if moved {
		f.agent.noteProgress()
		f.agent.metrics.checkpoints.WithLabelValues(f.name).Observe(time.Since(start).Seconds())
	}
	return tasks, nil
}

// committed tells the sources and the metrics that the checkpoint is durable.
func (f *flow) committed() {
	for _, done := range f.onDurable {
		done()
	}
	f.agent.apply(f.tally)
	f.positions, f.onDurable, f.urgent = nil, nil, false
	clear(f.tally)
}

// latest keeps only the last change to each key, in no set order.
func latest(updates []ledger.Update) []ledger.Update {
	seen := map[[2]string]bool{}
	var kept []ledger.Update
	for i := len(updates) - 1; i >= 0; i-- {
		u := ledger.Update{Space: updates[i].Space}
		for k := len(updates[i].Changes) - 1; k >= 0; k-- {
			if c := updates[i].Changes[k]; !seen[[2]string{u.Space, c.Key}] {
				seen[[2]string{u.Space, c.Key}], u.Changes = true, append(u.Changes, c)
			}
		}
		kept = append(kept, u)
	}
	return kept
}
