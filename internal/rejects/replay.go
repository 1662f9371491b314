package rejects

import (
	"context"
	"errors"
	"slices"

	"millrace/component"
	"millrace/event"
	"millrace/internal/seglog"
	"millrace/source"
)

// A replay is two entries in the store's state. An operator sets the request. The
// progress moves in the checkpoint that makes the replayed events durable, so
// each is replayed once, whenever the agent dies. All before it is gone from the
// store: a reject that is passed over is appended again in the same checkpoint.
const requestKey, progressKey = "replay/request", "replay/progress"

type request struct {
	Until  seglog.Place `json:"until"`
	Reason string       `json:"reason,omitempty"`
}

type progress struct {
	seglog.Place
	Replayed int64 `json:"replayed"`
}

// left counts the rejects of s that no replay has taken.
func (p progress) left(s seglog.Segment) int64 {
	return max(0, s.To.Events-later(s.From, p.Place).Events)
}

// Ledger is a store's state, decoded.
type Ledger struct {
	seglog.Index
	request  request
	progress progress
}

// Load decodes a store's state.
func Load(state map[string][]byte) (l Ledger, err error) {
	var errRequest, errProgress error
	l.Index, err = seglog.LoadIndex(state)
	l.request, errRequest = component.Get[request](state, requestKey)
	l.progress, errProgress = component.Get[progress](state, progressKey)
	return l, errors.Join(err, errRequest, errProgress)
}

// AskReplay returns the change that has all the present rejects replayed, or only those with the given reason.
func (l Ledger) AskReplay(reason string) event.Change {
	return component.Put(requestKey, request{l.Head.Place, reason})
}

// Replaying reports whether a replay is unfinished.
func (l Ledger) Replaying() bool { _, ok := l.next(l.progress.Place); return ok }

// Replayed is how many rejects have ever been replayed.
func (l Ledger) Replayed() int64 { return l.progress.Replayed }

// Held is how many rejects the store holds.
func (l Ledger) Held() (events int64) {
	for _, s := range l.Segments {
		events += l.progress.left(s)
	}
	return events
}

// next returns the segment in which a replay that is at the given place goes on, cut off at the request's end.
func (l Ledger) next(at seglog.Place) (s seglog.Segment, ok bool) {
	until := l.request.Until
	i := slices.IndexFunc(l.Segments, func(s seglog.Segment) bool { return s.To.Bytes > at.Bytes })
	if i < 0 || later(l.Segments[i].From, at).Bytes >= until.Bytes {
		return s, false
	}
	if s = l.Segments[i]; s.To.Bytes > until.Bytes {
		s.To = until
	}
	return s, true
}

func later(a, b seglog.Place) seglog.Place {
	if a.Bytes > b.Bytes {
		return a
	}
	return b
}

// Step is what one batch of a replay took from the store.
type Step struct {
	// Channel is set if the other channels already have the batch's events.
	Channel string

	to                seglog.Place
	replayed, damaged int64
	kept              event.Batch
}

// replayer is the store's reading side, which runs beside its writing side.
type replayer struct {
	reader seglog.Reader
	at     seglog.Place

	// What was read from the disk last:
	chunk        event.Batch
	used         int
	segmentStart int64
	end          seglog.Place
	reason       string
}

// AskReplay has the running flow replay what the store holds now. See Ledger.AskReplay.
func (s *Store) AskReplay(reason string) error {
	l, err := Load(s.env.State.Load())
	if err == nil {
		err = s.env.State.Commit(l.AskReplay(reason))
	}
	select {
	case s.asked <- struct{}{}:
	default:
	}
	return err
}

// Wait returns when Read may have more, or ctx ends.
func (s *Store) Wait(ctx context.Context) {
	select {
	case <-s.asked:
	case <-ctx.Done():
	}
}

// Read fills an empty batch with rejects to replay, or returns source.ErrIdle.
// Those that are for one channel stay in the store unless the source still fills it.
// Once the batch is delivered, the step must be passed to Advance.
func (s *Store) Read(b *event.Batch, fills func(channel string) bool) (*Step, error) {
	r, step := &s.replay, &Step{}
	if r.used == len(r.chunk.Events) {
		if err := s.readChunk(); err != nil {
			return nil, err
		}
	}
	for ; r.used < len(r.chunk.Events); r.used++ {
		e := &r.chunk.Events[r.used]
		record := recordOf(&r.chunk, e)
		if !record.Replayable || r.reason != "" && record.Reason != r.reason || record.Channel != "" && !fills(record.Channel) {
			step.kept.Copy(&r.chunk, e)
		} else if len(b.Events) > 0 && (record.File != b.Origin || record.Channel != step.Channel) {
			r.at.Bytes = r.segmentStart + e.Offset
			step.to, step.replayed = r.at, int64(len(b.Events))
			return step, nil
		} else {
			b.Origin, step.Channel = record.File, record.Channel
			added := b.Append(record.Body, record.Offset)
			for name, value := range record.Headers {
				b.SetHeader(added, name, []byte(value))
			}
		}
		r.at.Events++
	}
	step.to, step.replayed, step.damaged = r.end, int64(len(b.Events)), r.end.Events-r.at.Events
	r.at = r.end
	return step, nil
}

func (s *Store) readChunk() error {
	l, err := Load(s.env.State.Load())
	if err != nil {
		return err
	}
	r := &s.replay
	segment, ok := l.next(r.at)
	if r.used = 0; !ok {
		r.chunk = event.Batch{}
		return source.ErrIdle
	}
	r.chunk.Reset()
	r.at, r.segmentStart, r.reason = later(segment.From, r.at), segment.From.Bytes, l.request.Reason
	r.end, err = r.reader.Read(segment, r.at, &r.chunk)
	return err
}

// Advance takes a step's rejects out of the store, as of the next checkpoint.
func (s *Store) Advance(step *Step) error {
	if last := len(s.segments) - 1; last >= 0 && s.segments[last].Number == s.log.Head.Number && s.segments[last].From.Bytes < step.to.Bytes {
		s.log.CloseSegment() // so that it can be deleted once it is replayed
	}
	if step.damaged > 0 {
		s.env.Log.Warn("some rejects cannot be replayed, because they are damaged or expired just now", "events", step.damaged)
	}
	s.progress = progress{step.to, s.progress.Replayed + step.replayed}
	return s.log.Append(&step.kept)
}
