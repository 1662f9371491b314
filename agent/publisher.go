package agent

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"millrace/component"
	"millrace/sink"
)

// Retries have slots of their own, so that destinations that hang cannot take them all.
const firstAttemptSlots, retrySlots = 8, 4

// publisher runs a flow's tasks: one at a time in each lane, until each succeeds.
type publisher struct {
	ctx            context.Context
	restart        context.CancelCauseFunc
	flow           *flow
	first, retries chan struct{}
	running        sync.WaitGroup

	mu    sync.Mutex
	lanes map[string][]task
}

func newPublisher(ctx context.Context, restart context.CancelCauseFunc, f *flow) *publisher {
	return &publisher{ctx: ctx, restart: restart, flow: f, lanes: map[string][]task{},
		first: make(chan struct{}, firstAttemptSlots), retries: make(chan struct{}, retrySlots)}
}

func (p *publisher) add(tasks []task) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, t := range tasks {
		p.flow.tasks.Add(1)
		if p.lanes[t.lane] = append(p.lanes[t.lane], t); len(p.lanes[t.lane]) == 1 {
			p.running.Go(func() { p.drain(t) })
		}
	}
}

// wait returns when every task is done, or has given up because the context ended.
func (p *publisher) wait() {
	p.running.Wait()
	p.flow.tasks.Store(0)
}

func (p *publisher) drain(t task) {
	for more := true; more && p.repeat(t); {
		p.flow.tasks.Add(-1)
		p.mu.Lock()
		lane := p.lanes[t.lane][1:]
		if p.lanes[t.lane], more = lane, len(lane) > 0; more {
			t = lane[0]
		} else {
			delete(p.lanes, t.lane)
		}
		p.mu.Unlock()
	}
}

func (p *publisher) repeat(t task) (done bool) {
	defer t.part.trouble.set(t.Destination, nil)
	var retry backoff
	for slots := p.first; ; slots = p.retries {
		select {
		case slots <- struct{}{}:
		case <-p.ctx.Done():
			return false
		}
		err := p.flow.agent.attempt(p.ctx, t)
		<-slots
		if err == nil {
			return true
		}
		if errors.Is(err, errRestart) {
			p.restart(blame(t.part, err))
		}
		if p.ctx.Err() != nil {
			return false
		}
		t.part.fail(t.Destination, err, "cannot publish yet; the events stay staged", "destination", t.Destination)
		if !retry.wait(p.ctx) {
			return false
		}
	}
}

// attempt runs t once. It returns nil if t needs no other attempt.
func (a *Agent) attempt(ctx context.Context, t task) error {
	start := time.Now()
	err := t.Run(ctx)
	switch {
	case errors.Is(err, sink.ErrSetAside):
		t.part.env.Counter(component.LostEvents, component.LostEventsHelp).Add(float64(t.Events))
		t.part.fail(setAsideKey, err, "events need an operator")
	case err != nil:
		return err
	case t.Events == 0: // bookkeeping
		return nil
	default:
		t.part.meter.eventsOut.Add(float64(t.Events))
		t.part.meter.bytesOut.Add(float64(t.Bytes))
		a.metrics.uploads.WithLabelValues(t.part.kind, t.part.name).Observe(time.Since(start).Seconds())
		a.summary.addFile(t.Task)
	}
	a.noteProgress()
	return nil
}

// backoff doubles its pause from 100 ms up to 10 s. Jitter keeps a fleet from retrying in step.
type backoff struct{ pause time.Duration }

// wait sleeps, and returns false if ctx ends first.
func (b *backoff) wait(ctx context.Context) bool {
	b.pause = min(max(2*b.pause, 100*time.Millisecond), 10*time.Second)
	select {
	case <-time.After(b.pause/2 + rand.N(b.pause/2)):
		return true
	case <-ctx.Done():
		return false
	}
}
