// Package channel defines what lies between sources and sinks. Each subpackage
// is one channel.
package channel

import (
	"millrace/component"
	"millrace/sink"
	"millrace/source"
)

// Channel is a buffer in memory, or a durable log.
//
// A channel with only a Buffer keeps nothing: its sources and sinks share one
// checkpoint, so a crash means reading again. A durable channel cuts the flow
// in two. In is the sink of the first half and Out the source of the second,
// each under its own checkpoint; both are opened with the same Env.
type Channel struct {
	// Buffer bounds the bytes in memory on their way through. Zero is DefaultBuffer.
	Buffer int64

	In  sink.Sink
	Out source.Source
	// Undelivered is for a channel that keeps its events on this host. It counts
	// those that a stored state still holds, so that none are stranded.
	Undelivered func(state map[string][]byte) int64
	// CheckUse, if set, is told whether sources fill the channel and sinks drain
	// it, and may report problems with its options.
	CheckUse func(filled, drained bool)
}

// DefaultBuffer keeps every core busy; more would only add to the memory used.
const DefaultBuffer = 8 << 20

// Spec describes a type of channel.
type Spec = component.Spec[Channel]

// Types holds every type of channel that is linked in.
var Types component.Registry[Channel]
