package channel_test

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"millrace/agent/agenttest"
	"millrace/channel"
	"millrace/component"
	"millrace/conf"
	"millrace/event"
	"millrace/sink"
	"millrace/sink/direct"
	"millrace/source"
)

func init() {
	channel.Types.Register(channel.Spec{
		Type:    "pocket",
		Summary: "Keeps bodies in the agent's ledger, which suits only a trickle.",
		New: func(*conf.Options) channel.Channel {
			in := new(writer)
			return channel.Channel{In: in, Out: &reader{in: in}, Undelivered: func(state map[string][]byte) int64 { return int64(len(state)) }}
		},
	})
}

// writer stores each body under a key of its own, in rising order.
type writer struct {
	direct.Sink
	number  int64
	pending []event.Change
	last    bool
	ended   atomic.Bool
}

func (w *writer) Recover(context.Context) ([]sink.Task, error) {
	w.pending, w.number = nil, time.Now().UnixNano()
	return nil, nil
}

func (w *writer) Write(_ context.Context, b *event.Batch) error {
	for i := range b.Events {
		w.number++
		w.pending = append(w.pending, component.Put(fmt.Sprint(w.number), b.Body(&b.Events[i])))
	}
	return nil
}

func (w *writer) Prepare(_ context.Context, last bool) ([]event.Change, error) {
	w.last = last
	return w.pending, nil
}

func (w *writer) Commit(context.Context) ([]sink.Task, error) {
	w.pending = nil
	w.ended.Store(w.last && w.Env.Once)
	return nil, nil
}

// reader's position is the deletion of what it has read.
type reader struct {
	in   *writer
	read string
}

func (r *reader) Resume(context.Context) error {
	r.read = ""
	return nil
}

func (r *reader) Read(_ context.Context, b *event.Batch) error {
	ended, stored := r.in.ended.Load(), r.in.Env.State.Load()
	for _, key := range slices.Sorted(maps.Keys(stored)) {
		if key > r.read {
			body, err := component.Get[[]byte](stored, key)
			b.Append(body, 0)
			r.read, b.Position = key, []event.Change{{Key: key}}
			return err
		}
	}
	if ended {
		return io.EOF
	}
	return source.ErrIdle
}

func (*reader) Wait(context.Context)     { time.Sleep(50 * time.Millisecond) }
func (*reader) Open(component.Env) error { return nil }
func (*reader) Close() error             { return nil }

// A durable channel is a sink and a source that share one state.
func Example() {
	agenttest.Run("a1.channels.c1.type = pocket")
	// Output:
	// 0
	// 1
	// 2
}
