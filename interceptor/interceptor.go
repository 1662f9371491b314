// Package interceptor defines the steps that events pass between a source and
// its channels. Each subpackage is one interceptor.
package interceptor

import (
	"context"

	"millrace/component"
	"millrace/event"
)

// Interceptor inspects and changes events. It is called for several batches at
// once, from different goroutines; the agent restores their order.
type Interceptor interface {
	// Intercept may set times and headers, replace bodies, and drop or reject
	// events. An error means "try later": the flow waits, and the same events
	// come again. A panic costs only the events that cause it, which are rejected.
	Intercept(ctx context.Context, b *event.Batch) error
}

// Func is an Interceptor that looks at one event at a time and never has to wait.
type Func func(b *event.Batch, e *event.Event)

// Intercept calls f for each event.
func (f Func) Intercept(_ context.Context, b *event.Batch) error {
	for i := range b.Events {
		f(b, &b.Events[i])
	}
	return nil
}

// Spec describes a type of interceptor.
type Spec = component.Spec[Interceptor]

// Types holds every type of interceptor that is linked in.
var Types component.Registry[Interceptor]
