package consume

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"millrace/component"
	"millrace/event"
	"millrace/internal/kafka"
)

// The rest of the group waits at most this long for a member to publish what it has read.
const handOverTime = 30 * time.Second

// assignment is one generation's partitions.
type assignment struct {
	member     string
	generation int32
	parts      map[kafka.Partition]*progress

	fetches chan kgo.Fetches
	pending []kgo.FetchTopicPartition
	stop    func()

	starts    []event.Change // of partitions that the group has no offset for
	unsettled int            // batches that are not yet durable
	revoked   bool
	settled   chan struct{} // closed once it is revoked and they all are
	flushed   bool

	sampling
}

// progress is how far one partition has come.
type progress struct {
	// The offsets after what was read, what the ledger has, and what the group has. The last two are -1 if there is none.
	next, durable, committed int64

	// For the lag.
	end        int64
	lastTime   time.Time
	recordSize int64
}

// assigned does the work of start for a member without partitions, for which the client does not call it.
func (s *session) assigned(ctx context.Context, _ *kgo.Client, partitions map[string][]int32) {
	if len(partitions) == 0 {
		_, _ = s.start(ctx, nil)
	}
}

// start finishes what earlier members left, and decides where each partition starts.
func (s *session) start(ctx context.Context, offsets map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
		a, err := s.prepare(ctx, offsets)
		s.mu.Lock()
		if s.startProblem = nil; ctx.Err() == nil {
			s.startProblem = kafka.Explain(err)
		}
		if err == nil && s.broken == nil && s.ctx.Err() == nil && (s.current == nil || s.current.unsettled == 0) {
			s.fetchLocked(a)
		}
		s.mu.Unlock()
		if err == nil {
			return offsets, nil
		}
		if ctx.Err() == nil {
			s.env.Log.Error("cannot start on the assigned partitions yet", "error", kafka.Explain(err))
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, nil // the group is rebalancing again, and nothing is to be read meanwhile
		}
	}
}

// prepare makes one attempt at start's work. It writes where each partition starts into offsets.
func (s *session) prepare(ctx context.Context, offsets map[string]map[int32]kgo.Offset) (*assignment, error) {
	a := &assignment{parts: map[kafka.Partition]*progress{}, fetches: make(chan kgo.Fetches, 1), settled: make(chan struct{})}
	s.mu.Lock()
	a.member, a.generation = s.client.GroupMetadata()
	s.mu.Unlock()
	_, err := s.identify(ctx)
	latest, latestErr := s.latest(ctx)
	if err = cmp.Or(err, latestErr); err != nil || len(offsets) == 0 {
		return a, err
	}
	committed, err := stableOffsets(ctx, s.admin, s.settings.Group)
	if err != nil {
		return nil, err
	}
	admin, topics := kadm.NewClient(s.admin), slices.Collect(maps.Keys(offsets))
	starts, err := listOffsets(ctx, admin.ListStartOffsets, topics)
	ends, endsErr := listOffsets(ctx, admin.ListEndOffsets, topics)
	stored, storedErr := component.Records[position](s.env.State.Load(), s.keyPrefix())
	if err = errors.Join(err, endsErr, storedErr); err != nil {
		return nil, err
	}

	finished := map[string]bool{"": true}
	for topic, numbers := range offsets {
		for number := range numbers {
			p := kafka.Partition{Topic: topic, Number: number}
			group, known := committed[p]
			if s.parcels != nil && !finished[group.Metadata] {
				if err := s.parcels.Finish(ctx, group.Metadata); err != nil {
					return nil, err
				}
				finished[group.Metadata] = true
			}
			at := &progress{next: group.At, durable: group.At, committed: group.At, end: ends[p]}
			if !known {
				at.next, at.durable, at.committed = max(starts[p], latest[p]), -1, -1
			}
			// The ledger is ahead after a crash between its commit and the group's. If the group is
			// further back than that can explain, an operator has set it back.
			if own := stored[p.String()]; own != nil && own.Base <= at.committed && at.committed < own.Next {
				at.next = own.Next
			}
			if end, listed := ends[p]; listed && at.next > end {
				s.gaps.Inc()
				s.env.Log.Warn("the group's offset is beyond the partition's end, as when a topic is made anew, so it is read from its start",
					"partition", p.String(), "offset", at.next, "end", end)
				at.next = starts[p]
			}
			if a.parts[p] = at; at.next != at.committed {
				a.starts = append(a.starts, s.positionOf(a, p))
			}
			numbers[number] = kgo.NewOffset().At(at.next).WithEpoch(-1)
		}
	}
	s.clearAbandoned(ctx)
	for p, at := range a.parts {
		s.skipTo(p, at, starts[p])
	}
	return a, nil
}

// latest returns, with auto.offset.reset = latest, the ends that all partitions had when this collector first looked.
func (s *session) latest(ctx context.Context) (map[kafka.Partition]int64, error) {
	if !s.settings.Latest {
		return nil, nil
	}
	if s.firstEnds.Load() == nil {
		ends, err := listOffsets(ctx, kadm.NewClient(s.admin).ListCommittedOffsets, s.topics())
		if err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) { // one that comes later is read whole too
			return nil, err
		}
		s.firstEnds.Store(&ends)
	}
	return *s.firstEnds.Load(), nil
}

// skipTo counts a gap if retention has deleted records that were never read.
func (s *session) skipTo(p kafka.Partition, at *progress, logStart int64) {
	if logStart > at.next {
		s.gaps.Inc()
		s.gapEvents.Add(float64(logStart - at.next))
		s.env.Log.Warn("records were deleted before they could be read; lengthen the topic's retention, or add collectors",
			"partition", p.String(), "offset", at.next, "records", logStart-at.next)
		at.next = logStart
	}
}

// fetchLocked makes a the current assignment, and starts fetching for it.
func (s *session) fetchLocked(a *assignment) {
	ctx, cancel := context.WithCancel(s.ctx)
	stopped := make(chan struct{})
	// A poll that outlived the assignment could take the next one's first records.
	a.stop = func() { cancel(); <-stopped }
	s.current = a
	s.env.Log.Info("reading partitions", "group", s.settings.Group, "generation", a.generation, "partitions", len(a.parts))
	s.workers.Go(func() {
		defer close(stopped)
		for {
			fetches := s.client.PollFetches(ctx)
			if ctx.Err() != nil {
				return
			}
			select {
			case a.fetches <- fetches:
				signal(s.wake)
			case <-ctx.Done():
				return
			}
		}
	})
	signal(s.wake)
	signal(s.poke)
}

// revoked holds the rebalance until what was read is committed.
func (s *session) revoked(context.Context, *kgo.Client, map[string][]int32) {
	s.mu.Lock()
	a := s.current
	if a == nil || a.revoked {
		s.mu.Unlock()
		return
	}
	a.stop()
	if a.revoked, a.flushed = true, a.unsettled == 0; a.flushed {
		a.settle()
	}
	signal(s.wake)
	s.mu.Unlock()

	ctx, cancel := context.WithTimeout(s.ctx, handOverTime)
	defer cancel()
	select {
	case <-a.settled:
		if s.parcels == nil && s.ctx.Err() == nil {
			if err := s.commitDurable(ctx); err != nil {
				s.env.Log.Warn("offsets were not committed before a rebalance, so some events may come twice", "error", err)
			}
		}
	case <-ctx.Done():
		s.fail(fmt.Errorf("what was read could not be published within %v of a rebalance", handOverTime))
	}
}

func (a *assignment) settle() {
	select {
	case <-a.settled:
	default:
		close(a.settled)
	}
}

// lost takes the assignment out of use. The cause follows in OnGroupManageError.
func (s *session) lost() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a := s.current; a != nil {
		a.revoked, a.flushed = true, true
		a.stop()
	}
	time.AfterFunc(time.Second, func() { s.fail(errors.New("the group has taken this member's partitions away")) })
}
