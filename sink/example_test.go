package sink_test

import (
	"context"
	"fmt"

	"millrace/agent/agenttest"
	"millrace/component"
	"millrace/conf"
	"millrace/event"
	"millrace/sink"
	"millrace/sink/direct"
)

func init() {
	sink.Types.Register(sink.Spec{
		Type:    "tally",
		Summary: "Counts events, and prints the total when it closes.",
		New:     func(*conf.Options) sink.Sink { return new(tally) },
	})
}

type tally struct {
	direct.Sink
	events int
}

func (t *tally) Recover(context.Context) (_ []sink.Task, err error) {
	t.events, err = component.Get[int](t.Env.State.Load(), "events")
	return nil, err
}

func (t *tally) Write(_ context.Context, b *event.Batch) error {
	t.events += len(b.Events)
	return nil
}

func (t *tally) Prepare(context.Context, bool) ([]event.Change, error) {
	return []event.Change{component.Put("events", t.events)}, nil
}

func (t *tally) Close() error {
	_, err := fmt.Println(t.events, "events")
	return err
}

// A sink whose count is exact after any crash, because it is stored together with the sources' positions.
func Example() {
	agenttest.Run("a1.sinks.k1.type = tally")
	// Output: 3 events
}
