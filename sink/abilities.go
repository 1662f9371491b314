package sink

import (
	"context"

	"millrace/event"
	"millrace/source"
)

// Watermarked is a sink that acts on how far its inputs have come. Advance is
// called before Prepare, with a watermark that covers what has been written.
type Watermarked interface {
	WantsWatermarks() bool
	Advance(event.Watermark)
}

// Transactional is a sink whose events appear with a transaction at the other
// end, which cannot be one with the ledger's. The agent records the checkpoint as
// pending, commits the sink's transaction, and only then applies the checkpoint.
type Transactional interface {
	// Transaction names the transaction that Prepare left open, or is "" if there is none.
	Transaction() string
	// CommitTransaction commits it, so that Committed can later tell.
	CommitTransaction(ctx context.Context) error
	// Committed ends the named transaction, if it is still open, and reports whether it took effect.
	Committed(ctx context.Context, transaction string) (bool, error)
}

// Shipper is a sink that can publish in step with a source.Shared.
type Shipper interface {
	source.Parcels
	// Ship is called before Recover. While it is on, the sink stores nothing new
	// in the ledger, and publishes only through Pack.
	Ship(on bool)
	// Due reports whether the sink holds any events, and whether some should be published now.
	Due() (holds, due bool)
	// Pack follows Commit, and closes all that the sink holds.
	Pack(ctx context.Context) (Parcel, error)
	// Reaches reports whether a parcel's name is in the sink's own store.
	Reaches(name string) bool
}

// Parcel is files that appear together or not at all. The zero Parcel is empty.
type Parcel struct {
	// Upload puts them in the store, hidden, and returns a name by which any
	// member of the group can finish the job. It can be repeated.
	Upload func(ctx context.Context, group, member string) (name string, err error)
	// Publish is run in order once that name is committed.
	Publish []Task
}

// Eager is a sink whose output moves on only after a checkpoint. In a backlog, a second's
// worth is a gigabyte, which would sit in the page cache and push the application's pages out.
type Eager interface {
	// WantsCheckpoint is asked after each Write.
	WantsCheckpoint() bool
}
