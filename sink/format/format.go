// Package format turns events into the bytes of a file.
//
// A file is a header and a run of frames. Each frame holds whole events, so a
// file that is cut after any frame needs only its Finish to be valid. That is
// what lets a checkpoint record no more than a length.
package format

import (
	"context"

	"millrace/event"
)

// Format is a way to write files. Only a Frame is called from several goroutines at once.
type Format struct {
	Name      string // kept in the ledger with each staged file
	Extension string

	// Kind, if set, says what kind of file an event needs, such as its Avro
	// schema. Events of different kinds never share a file. An Unfit error
	// rejects the event; after any other the sink tries again later.
	Kind func(ctx context.Context, b *event.Batch, e *event.Event) (string, error)
	// Begin, if set, starts a file. Its Frame holds the file's own state, such as a sync marker.
	Begin func(kind string) (header []byte, frame Frame)
	// Append adds one event to the run that will become the next frame. It directly follows that event's Kind.
	Append func(run []byte, b *event.Batch, e *event.Event) []byte

	Finish Finish
}

// Frame appends to out the stored form of a run of events. A nil Frame stores runs as they are.
type Frame func(out, run []byte, events int) []byte

// Unfit says why a format cannot write an event.
type Unfit struct {
	Reason string // as in event.Reject
	Detail string
}

func (u Unfit) Error() string { return u.Detail }

// Start is Begin for any format.
func (f Format) Start(kind string) (header []byte, frame Frame) {
	if f.Begin == nil {
		return nil, nil
	}
	return f.Begin(kind)
}
