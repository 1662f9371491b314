// Package rejects keeps the events that components refused, with the reason.
// The store is a sink, so it shares the checkpoint of the flow that it serves.
package rejects

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"millrace/component"
	"millrace/conf"
	"millrace/event"
	"millrace/internal/fsys"
	"millrace/internal/seglog"
	"millrace/sink"
)

// Store is one source's rejects.
type Store struct {
	maxBytes int64
	maxAge   time.Duration

	env      component.Env
	expired  prometheus.Counter
	log      *seglog.Writer
	segments []seglog.Segment
	expiring []seglog.Segment // until the checkpoint that forgets them
}

// New declares the store's options, which stand among a source's.
func New(o *conf.Options) *Store {
	return &Store{
		maxBytes: o.Size("rejects.maxBytes", "1GiB", "The most that the source's reject store holds. Past that the oldest rejects expire, counted and logged."),
		maxAge:   o.Duration("rejects.maxAge", "7d", time.Second, "How long a rejected event is kept."),
	}
}

func (s *Store) Open(env component.Env) error {
	s.env = env
	s.expired = env.Counter("rejects_expired", "Rejected events deleted for their age or for room.")
	return nil
}

func (s *Store) Close() error { return nil }
func (s *Store) Room() error  { return nil }

func (s *Store) Recover(context.Context) ([]sink.Task, error) {
	index, err := seglog.LoadIndex(s.env.State.Load())
	if err != nil {
		return nil, err
	}
	s.segments, s.expiring = index.Segments, nil
	layout := seglog.Layout{Home: s.env.Dir, SegmentSize: s.maxBytes / 16, SegmentAge: s.maxAge / 16}
	s.log, err = seglog.Recover(s.env.Disk, layout, index)
	return nil, err
}

func (s *Store) Write(_ context.Context, b *event.Batch) error { return s.log.Append(b) }

func (s *Store) Prepare(context.Context, bool) ([]event.Change, error) {
	grown, changes, err := s.log.Prepare()
	for _, segment := range grown {
		if last := len(s.segments) - 1; last >= 0 && s.segments[last].Number == segment.Number {
			s.segments = s.segments[:last]
		}
		s.segments = append(s.segments, segment)
	}
	for len(s.segments) > 0 && s.segments[0].Number < s.log.Head.Number {
		oldest := s.segments[0]
		if s.log.Head.Bytes-oldest.From.Bytes <= s.maxBytes && time.Since(oldest.Written) <= s.maxAge {
			break
		}
		s.segments, s.expiring, changes = s.segments[1:], append(s.expiring, oldest), append(changes, oldest.Forget())
	}
	return changes, err
}

func (s *Store) Commit(context.Context) (_ []sink.Task, err error) {
	for _, segment := range s.expiring {
		events := segment.To.Events - segment.From.Events
		s.expired.Add(float64(events))
		s.env.Log.Warn("the oldest rejected events expired; raise rejects.maxBytes or rejects.maxAge to keep more", "events", events)
		err = errors.Join(err, fsys.Discard(s.env.Disk, segment.Path(s.env.Dir)))
	}
	s.expiring = nil
	return nil, err
}

// HoldsAny reports whether a store's state has any rejects in it.
func HoldsAny(state map[string][]byte) bool {
	index, err := seglog.LoadIndex(state)
	return err != nil || len(index.Segments) > 0
}
