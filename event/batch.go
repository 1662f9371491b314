// Package event defines the batch, the unit in which events travel. A batch is
// one byte buffer and offsets into it, so that handling an event allocates
// nothing. Slices that its methods return are valid until the batch is reset.
package event

import (
	"math"
	"slices"
	"sync/atomic"
)

// NoTime is the Time of an event that has none.
const NoTime = math.MinInt64

// Event is one record of a batch. The batch holds its body and headers.
type Event struct {
	Time   int64 // milliseconds since 1970, or NoTime; also the "timestamp" header
	Offset int64 // where the event starts in the batch's Origin

	body     span
	members  span // into Batch.members
	headers  link
	original link // into Batch.originals
	shape    shape
	removed  bool
}

type span struct{ start, end uint32 }

// Change sets a key of a component's durable state. A nil Value deletes it.
type Change struct {
	Key   string `json:"key"`
	Value []byte `json:"value"`
}

// Batch is a run of events from one input, in order.
type Batch struct {
	Data   []byte // bodies; a source reads straight into it
	Events []Event
	Origin string // the file, or the like, that the events came from

	// Position moves the source past these events. It is stored in the same
	// transaction that makes them durable, even if no event is left.
	Position []Change
	// OnDurable, if set, is called after that transaction, in batch order.
	OnDurable func()
	// Urgent asks for that transaction at once, because a sender awaits its answer.
	Urgent bool
	// Unfinished puts that transaction off until the source's next batch that has a
	// Position and is not Unfinished. The batches become durable together or not at all.
	Unfinished bool

	Rejects []Reject

	headers []header
	shared  link
	values  []byte // of headers
	members []member
	serial  uint64

	originals      []Event
	originalShared link
}

// Reject is an event that a component refused.
type Reject struct {
	Event     Event
	Reason    string // one of a few fixed words; it labels a metric
	Detail    string
	Component string // filled in by the agent
}

// Add makes an event of Data[start:end].
func (b *Batch) Add(start, end int, offset int64) *Event {
	b.Events = append(b.Events, Event{Time: NoTime, Offset: offset, body: span{uint32(start), uint32(end)}})
	return &b.Events[len(b.Events)-1]
}

// Append makes an event of a copy of body.
func (b *Batch) Append(body []byte, offset int64) *Event {
	b.Data = append(b.Data, body...)
	return b.Add(len(b.Data)-len(body), len(b.Data), offset)
}

// Extend lengthens Data by n bytes and returns them, to be read into.
func (b *Batch) Extend(n int) []byte {
	start := len(b.Data)
	b.Data = slices.Grow(b.Data, n)[:start+n]
	return b.Data[start:]
}

// Body returns e's body. Do not modify it: use SetBody.
func (b *Batch) Body(e *Event) []byte { return b.Data[e.body.start:e.body.end:e.body.end] }

// SetBody replaces e's body with a copy of body.
func (b *Batch) SetBody(e *Event, body []byte) {
	b.Data = append(b.Data, body...)
	e.body = span{uint32(len(b.Data) - len(body)), uint32(len(b.Data))}
	e.shape = unscanned
}

// Drop filters e out. It stays in Events until Compact.
func (b *Batch) Drop(e *Event) { e.removed = true }

// Reject takes e out of the flow and keeps it for the reject store.
func (b *Batch) Reject(e *Event, reason, detail string) {
	e.removed = true
	b.Rejects = append(b.Rejects, Reject{Event: *e, Reason: reason, Detail: detail})
}

// Compact takes dropped and rejected events out of Events.
func (b *Batch) Compact() {
	b.Events = slices.DeleteFunc(b.Events, func(e Event) bool { return e.removed })
}

// Copy appends e, an event of from, with its time and all its headers.
func (b *Batch) Copy(from *Batch, e *Event) *Event {
	added := b.Append(from.Body(e), e.Offset)
	added.Time = e.Time
	for name, value := range from.Headers(e) {
		b.SetHeader(added, name, value)
	}
	return added
}

// Assign makes b a copy of from's events and rejects, in its own buffers.
func (b *Batch) Assign(from *Batch) {
	b.Reset()
	b.Data, b.Events, b.Rejects = append(b.Data, from.Data...), append(b.Events, from.Events...), append(b.Rejects, from.Rejects...)
	b.headers, b.values, b.members = append(b.headers, from.headers...), append(b.values, from.values...), append(b.members, from.members...)
	b.Origin, b.shared = from.Origin, from.shared
}

var serials atomic.Uint64

// Serial tells b from every other batch, and from itself after a Reset. A sink knows a second attempt by it.
func (b *Batch) Serial() uint64 {
	if b.serial == 0 {
		b.serial = serials.Add(1)
	}
	return b.serial
}

// BodyBytes is the total length of the events' bodies.
func (b *Batch) BodyBytes() (n int64) {
	for i := range b.Events {
		n += int64(b.Events[i].body.end - b.Events[i].body.start)
	}
	return n
}

// Footprint estimates the memory that the batch holds.
func (b *Batch) Footprint() int64 {
	const perEvent = 128 // the Event, and room for what interceptors add to it
	return int64(cap(b.Data) + cap(b.values) + len(b.Events)*perEvent)
}

// Reset empties the batch and keeps its buffers.
func (b *Batch) Reset() {
	*b = Batch{
		Data: b.Data[:0], Events: b.Events[:0], Rejects: b.Rejects[:0],
		headers: b.headers[:0], values: b.values[:0], members: b.members[:0], originals: b.originals[:0],
	}
}
