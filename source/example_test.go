package source_test

import (
	"context"
	"io"

	"millrace/agent/agenttest"
	"millrace/component"
	"millrace/conf"
	"millrace/event"
	"millrace/source"
)

func init() {
	source.Types.Register(source.Spec{
		Type:    "words",
		Summary: "Makes an event of each word.",
		New: func(o *conf.Options) source.Source {
			return &words{list: o.RequiredList("words", "The words.")}
		},
	})
}

type words struct {
	list  []string
	next  int
	state component.State
}

func (w *words) Open(env component.Env) error {
	w.state = env.State
	return nil
}

func (w *words) Resume(context.Context) (err error) {
	w.next, err = component.Get[int](w.state.Load(), "next")
	return err
}

func (w *words) Read(_ context.Context, b *event.Batch) error {
	if w.next >= len(w.list) {
		return io.EOF // a source that may get more returns source.ErrIdle
	}
	b.Append([]byte(w.list[w.next]), int64(w.next))
	w.next++
	b.Position = []event.Change{component.Put("next", w.next)}
	return nil
}

func (*words) Wait(context.Context) {}
func (*words) Close() error         { return nil }

// A source that delivers exactly once, because its position travels with each batch.
func Example() {
	agenttest.Run("a1.sources.r1.type = words", "a1.sources.r1.words = over the wheel")
	// Output:
	// over
	// the
	// wheel
}
