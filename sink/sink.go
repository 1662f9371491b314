// Package sink defines where events go. Each subpackage is one sink, except for
// store and format, which the sinks that write files share.
package sink

import (
	"context"
	"errors"

	"millrace/component"
	"millrace/event"
)

// Sink is an output that takes part in checkpoints. After Open the agent calls
// Recover, then any number of Writes followed by Prepare and Commit, over and
// over, from one goroutine. After an error from any of them it stops the
// sink's tasks, backs off and calls Recover again.
type Sink interface {
	component.Component

	// Recover forgets all that was written since the last checkpoint, and
	// returns the work that Env.State shows to be unfinished.
	Recover(ctx context.Context) ([]Task, error)
	// Room returns nil if the sink can take a batch now, or else why not. The
	// flow waits, and goes on making checkpoints.
	Room() error
	// Write takes the events of b. It may reject some, but must not
	// otherwise change b or keep its bytes.
	Write(ctx context.Context, b *event.Batch) error
	// Prepare makes all that was written durable, and returns the changes to
	// the sink's state that say so. They are stored in one transaction with the
	// sources' positions. It is called about once a second, also when idle;
	// last is set before the flow stops.
	Prepare(ctx context.Context, last bool) ([]event.Change, error)
	// Commit follows that transaction, and returns the work that it allows.
	Commit(ctx context.Context) ([]Task, error)
}

// Previewer is a sink that can say where it would put an event, for `millrace test`. It is not opened first.
type Previewer interface {
	Destination(b *event.Batch, e *event.Event) string
}

// Task delivers events that a checkpoint has made durable. The agent runs tasks
// beside the flow and repeats each until it succeeds. Those with the same
// Destination run in order; a failing destination holds up no other. A sink that
// returns tasks is also a component.Reporter; any other has delivered at Commit.
type Task struct {
	Destination   string
	Events, Bytes int64
	Run           func(ctx context.Context) error
	// Reached, if set, says where the events went once Run has succeeded, for a task that may turn elsewhere.
	Reached func() string
}

// ErrUnavailable, wrapped in Write's error, means that the other end did not
// take the batch and the sink needs no recovery. The agent gives the batch to
// another sink on the channel, or to this one again after a pause.
var ErrUnavailable = errors.New("unavailable")

// ErrUnfinished is Write's sign of life when a batch takes long. The agent calls
// Write again at once, with the same batch and without the rejects of this call.
var ErrUnfinished = errors.New("unfinished")

// ErrSetAside, wrapped in a task's error, ends the task: its events cannot be
// delivered safely, and what is left of them is kept for an operator.
var ErrSetAside = errors.New("set aside")

// Spec describes a type of sink.
type Spec = component.Spec[Sink]

// Types holds every type of sink that is linked in.
var Types component.Registry[Sink]
