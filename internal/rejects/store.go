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

	asked              chan struct{} // wakes the replayer
	replay             replayer
	progress, recorded progress
}

// New declares the store's options, which stand among a source's.
func New(o *conf.Options) *Store {
	return &Store{
		asked:    make(chan struct{}, 1),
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
	l, err := Load(s.env.State.Load())
	if err != nil {
		return nil, err
	}
	s.segments, s.expiring, s.progress, s.recorded = l.Segments, nil, l.progress, l.progress
	s.replay = replayer{reader: seglog.Reader{Disk: s.env.Disk, Home: s.env.Dir}, at: l.progress.Place}
	layout := seglog.Layout{Home: s.env.Dir, SegmentSize: s.maxBytes / 16, SegmentAge: s.maxAge / 16}
	s.log, err = seglog.Recover(s.env.Disk, layout, l.Index)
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
		replayed, size := oldest.To.Bytes <= s.progress.Bytes, s.log.Head.Bytes-later(oldest.From, s.progress.Place).Bytes
		if !replayed && size <= s.maxBytes && time.Since(oldest.Written) <= s.maxAge {
			break
		}
		s.segments, s.expiring, changes = s.segments[1:], append(s.expiring, oldest), append(changes, oldest.Forget())
	}
	if s.progress != s.recorded {
		changes, s.recorded = append(changes, component.Put(progressKey, s.progress)), s.progress
	}
	return changes, err
}

func (s *Store) Commit(context.Context) (_ []sink.Task, err error) {
	for _, segment := range s.expiring {
		if events := s.progress.left(segment); events > 0 {
			s.expired.Add(float64(events))
			s.env.Log.Warn("the oldest rejected events expired; raise rejects.maxBytes or rejects.maxAge to keep more", "events", events)
		}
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
