// Package seq is the source that counts, for trying out a flow.
package seq

import (
	"context"
	"errors"
	"io"
	"math"
	"strconv"

	"millrace/component"
	"millrace/conf"
	"millrace/event"
	"millrace/source"
)

func init() {
	source.Types.Register(source.Spec{
		Type:    "seq",
		Aliases: []string{"org.apache.flume.source.SequenceGeneratorSource"},
		Summary: "Makes the events 0, 1, 2 and so on, as fast as the flow takes them. After a restart it goes on counting.",
		New:     configure,
	})
}

const nextKey, batchEvents = "next", 4096

type counter struct {
	state       component.State
	next, total int64
}

func configure(o *conf.Options) source.Source {
	c := &counter{total: o.Count("totalEvents", math.MaxInt64, "How many events to make in all.")}
	o.Ignored("Batches have a fixed size, and the source is never idle.", "batchSize", "backoffSleepIncrement", "maxBackoffSleep")
	return c
}

func (c *counter) Open(env component.Env) error {
	if c.state = env.State; env.Once && c.total == math.MaxInt64 {
		return component.WithRemedy(errors.New("it never finishes"), "set totalEvents, or run without --once")
	}
	return nil
}

func (c *counter) Close() error { return nil }

func (c *counter) Resume(context.Context) (err error) {
	c.next, err = component.Get[int64](c.state.Load(), nextKey)
	return err
}

func (c *counter) Read(_ context.Context, b *event.Batch) error {
	if c.next >= c.total {
		return io.EOF
	}
	for ; c.next < c.total && len(b.Events) < batchEvents; c.next++ {
		start := len(b.Data)
		b.Data = strconv.AppendInt(b.Data, c.next, 10)
		b.Add(start, len(b.Data), c.next)
	}
	b.Position = []event.Change{component.Put(nextKey, c.next)}
	return nil
}

// Wait has nothing to wait for, since Read is never idle.
func (c *counter) Wait(context.Context) {}
