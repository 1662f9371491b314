package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"

	"millrace/event"
	"millrace/sink"
)

// Rehearsal passes events through one source's interceptors, and says where they would go.
// It opens no source, channel or sink, and leaves no state.
type Rehearsal struct {
	plan    *Plan
	source  *part
	scratch string
}

// Outcome is what becomes of one event.
type Outcome struct {
	// By is the interceptor that filtered or rejected it, if any did. Only a reject has a Reason.
	By, Reason, Detail string

	Headers map[string]string
	Body    []byte
	// Destinations holds, for each sink that may get the event, the place in it, or else the sink's type.
	Destinations map[string]string
}

// Rehearse opens the interceptors of the named source, or of the only one if name is empty. It uses up the plan.
func (plan *Plan) Rehearse(name string, log *slog.Logger) (r *Rehearsal, err error) {
	names := plan.names(kindSource)
	if name == "" && len(names) == 1 {
		name = names[0]
	}
	if r = (&Rehearsal{plan: plan, source: plan.find(kindSource, name)}); r.source == nil {
		return nil, fmt.Errorf("agent %s has the sources %q; choose one with --source", plan.Name, names)
	}
	if r.scratch, err = os.MkdirTemp("", "millrace-test"); err != nil {
		return nil, err
	}
	a, err := newAgent(r.scratch, plan, Options{Log: log, Once: true})
	for _, step := range r.source.chain {
		if step.id = fileName(step.name); err == nil {
			err = a.open(step)
		}
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	for _, step := range r.source.chain {
		step.runInBackground()
	}
	return r, nil
}

// Close closes the interceptors.
func (r *Rehearsal) Close() (err error) {
	for _, step := range r.source.chain {
		err = errors.Join(err, step.close())
	}
	return errors.Join(err, os.RemoveAll(r.scratch))
}

// Try returns one event's outcome, or several if an interceptor makes more events of it.
// An interceptor's "try later" is an error here.
func (r *Rehearsal) Try(ctx context.Context, body []byte, headers map[string]string) (outcomes []Outcome, err error) {
	j := &job{input: &input{part: r.source}}
	b := &j.batch
	e := b.Append(body, 0)
	for name, value := range headers {
		b.SetHeader(e, name, []byte(value))
	}
	j.passed(r.source, 0)
	if err := j.intercept(ctx); err != nil {
		return nil, err
	}
	for i := range b.Events {
		e := &b.Events[i]
		outcomes = append(outcomes, Outcome{Headers: b.HeaderMap(e), Body: b.Body(e), Destinations: r.destinations(b, e)})
	}
	for _, reject := range b.Rejects {
		outcomes = append(outcomes, Outcome{By: reject.Component, Reason: reject.Reason, Detail: reject.Detail,
			Headers: b.HeaderMap(&reject.Event), Body: b.Body(&reject.Event)})
	}
	if len(outcomes) == 0 {
		emptied := slices.IndexFunc(j.stages, func(s stage) bool { return s.events == 0 })
		outcomes = []Outcome{{By: r.source.chain[emptied-1].name, Headers: b.HeaderMap(&j.before[0]), Body: b.Body(&j.before[0])}}
	}
	return outcomes, nil
}

func (r *Rehearsal) destinations(b *event.Batch, e *event.Event) map[string]string {
	channels, places := r.source.channels, map[string]string{}
	if s := r.source.selector; s.multiplexing {
		channels = slices.Concat(s.channelsFor(b, e))
	}
	for _, p := range r.plan.parts {
		if p.kind != kindSink || !slices.Contains(channels, p.channels[0]) {
			continue
		}
		places[p.name] = p.typeName
		if previewer, ok := p.sink.(sink.Previewer); ok {
			places[p.name] = previewer.Destination(b, e)
		}
	}
	return places
}
