package source

import (
	"context"

	"millrace/event"
)

// Drainer is a source that holds events which it could not get again, such as
// datagrams. Before a stop the agent calls Drain, which ends the intake, and then
// reads until ErrIdle or io.EOF. A later Resume starts the intake again.
type Drainer interface {
	Drain()
}

// FileReader is a source of local files. Reads reports whether it would take one with
// the given absolute path, so that the agent never feeds on its own. It is not opened first.
type FileReader interface {
	Reads(path string) bool
}

// Snapshotter is a source whose runs of Unfinished batches may last for minutes.
// Its flow makes no checkpoint meanwhile, so the agent minds who else is in it.
type Snapshotter interface {
	TakesSnapshots() bool
}

// Watermarker is a source that knows how far its batches so far have come. It is
// asked after Read. Any other source counts as up to date whenever it is idle.
type Watermarker interface {
	Watermark() event.Watermark
}

// Shared is a source whose positions belong to a group of agents and are kept
// by the input itself, so that an agent may be lost with its disk.
type Shared interface {
	// ExactlyOnce reports whether the source wants its flow to ship parcels.
	ExactlyOnce() bool
	// Share is called before Resume. With parcels, the agent passes positions to
	// Commit instead of the ledger, and calls OnDurable once their files are
	// published. With nil, the source commits them itself after OnDurable.
	Share(parcels Parcels)
	// Member says who has read the batches since Resume.
	Member() (group, member string)
	// Commit stores position and note together, unless that member has lost the
	// input. After an error nobody knows whether it did, and Resume follows.
	Commit(ctx context.Context, position []event.Change, note string) error
}

// Parcels lets a Shared source deal with the work that other members left.
type Parcels interface {
	// Finish publishes what a committed note names. The source must call it
	// before it reads on from that note's position.
	Finish(ctx context.Context, note string) error
	// Clear discards the group's uploads for which abandoned returns true: those
	// whose member can commit no more, and whose name no committed note holds.
	Clear(ctx context.Context, group string, abandoned func(ctx context.Context, member, name string) (bool, error)) error
}
