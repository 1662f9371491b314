// Package source defines where events come from. Each subpackage is one source.
package source

import (
	"context"
	"errors"

	"millrace/component"
	"millrace/event"
)

// Source is an input. After Open the agent calls Resume, then Read and Wait
// from one goroutine. Any other error than those named below makes the agent
// back off and call Resume again, as does a failure further down the flow.
type Source interface {
	component.Component

	// Resume forgets what was read since the last checkpoint, and goes on from
	// the positions in Env.State.
	Resume(ctx context.Context) error
	// Read fills an empty batch with events and the position after them,
	// without waiting for input. It returns ErrIdle if there is nothing now,
	// and io.EOF if there never will be, as at the end of an Env.Once run.
	Read(ctx context.Context, b *event.Batch) error
	// Wait returns when Read may have more, or ctx ends.
	Wait(ctx context.Context)
}

// ErrIdle is Read's answer when there is nothing to read for now.
var ErrIdle = errors.New("nothing to read")

// Spec describes a type of source.
type Spec = component.Spec[Source]

// Types holds every type of source that is linked in.
var Types component.Registry[Source]
