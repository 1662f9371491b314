package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"millrace/channel"
	"millrace/component"
	"millrace/interceptor"
	"millrace/internal/rejects"
	"millrace/sink"
	"millrace/source"
)

// The kinds of part.
const (
	kindSource      = "source"
	kindInterceptor = "interceptor"
	kindChannel     = "channel"
	kindSink        = "sink"
)

// part is one configured component. Which fields it uses depends on its kind.
type part struct {
	kind, name, typeName string
	values, public       map[string]string // its keys, with and without the secret ones

	source      source.Source // a source, or the far end of a durable channel
	sink        sink.Sink     // a sink, or the near end of a durable channel
	interceptor interceptor.Interceptor
	channel     channel.Channel

	chain         []*part  // a source's interceptors
	channels      []string // those that a source fills, or the one that a sink drains
	selector      *selector
	group         *group // a sink's, or nil
	rejectChannel string
	rejects       *rejects.Store
	spooled       bool // a file channel of its own lies before it
	retired       bool // no longer configured, and kept only to finish its stored work

	id      string // of its ledger space and folder
	env     component.Env
	meter   meter
	trouble trouble
	tap     atomic.Pointer[[]*tap]
	closers []func() error
}

func (p *part) String() string { return p.kind + " " + p.name }

// key returns one of p's keys, without the agent's name.
func (p *part) key(name string) string { return p.kind + "s." + p.name + "." + name }

func (p *part) spoolName() string { return p.name + ".spool" }

// isLocalChannel reports whether p is a channel that keeps events on this host's disk.
func (p *part) isLocalChannel() bool { return p.channel.Undelivered != nil }

// sameAs reports whether q is configured exactly as p is, so that a reload can leave p running.
func (p *part) sameAs(q *part) bool {
	return p.kind == q.kind && p.name == q.name && p.id == q.id && p.retired == q.retired && p.spooled == q.spooled &&
		maps.Equal(p.values, q.values) && p.group.sameAs(q.group) &&
		slices.EqualFunc(p.chain, q.chain, func(a, b *part) bool { return a.fingerprint() == b.fingerprint() })
}

func (p *part) fingerprint() string {
	if f, ok := ability[component.Fingerprinter](p); ok {
		return f.Fingerprint()
	}
	return ""
}

func rejectsSpace(id string) string { return id + "/rejects" }

// ability returns p's component as a T, if it is one.
func ability[T any](p *part) (T, bool) {
	for _, c := range []any{p.source, p.sink, p.interceptor} {
		if able, ok := c.(T); ok {
			return able, true
		}
	}
	var none T
	return none, false
}

func (p *part) places() []string {
	if locator, ok := ability[component.Locator](p); ok {
		return locator.Places()
	}
	return nil
}

func (p *part) status() component.Status {
	if reporter, ok := ability[component.Reporter](p); ok {
		return reporter.Status()
	}
	return component.Status{}
}

// withChain returns parts with each source's interceptors after it.
func withChain(parts []*part) (all []*part) {
	for _, p := range parts {
		all = append(append(all, p), p.chain...)
	}
	return all
}

// open opens p and its interceptors. After an error, close undoes what was done.
func (a *Agent) open(p *part) error {
	p.meter = a.metrics.meterFor(p)
	p.env = a.envFor(p, p.id)
	for _, c := range []any{p.sink, p.source, p.interceptor} {
		if c, ok := c.(component.Component); ok {
			if err := c.Open(p.env); err != nil {
				return fmt.Errorf("%v: %w", p, err)
			}
			p.closers = append(p.closers, c.Close)
		}
	}
	if p.rejects != nil {
		if err := p.rejects.Open(a.envFor(p, rejectsSpace(p.id))); err != nil {
			return fmt.Errorf("%v: %w", p, err)
		}
	}
	for _, step := range p.chain {
		step.id = p.id + "/" + fileName(step.name)
		p.closers = append(p.closers, step.close)
		if err := a.open(step); err != nil {
			return err
		}
	}
	return nil
}

// runInBackground starts the parts' own goroutines, which last until the parts close.
func (p *part) runInBackground() {
	for _, each := range withChain([]*part{p}) {
		if runner, ok := ability[component.Runner](each); ok {
			ctx, cancel := context.WithCancel(context.Background())
			var running sync.WaitGroup
			running.Go(func() { runner.Run(ctx) })
			each.closers = append(each.closers, func() error { cancel(); running.Wait(); return nil })
		}
	}
}

func (p *part) close() (err error) {
	for _, closer := range slices.Backward(p.closers) {
		err = errors.Join(err, closer())
	}
	p.closers = nil
	return err
}
