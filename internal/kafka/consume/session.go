package consume

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"millrace/component"
	"millrace/event"
	"millrace/internal/kafka"
	"millrace/internal/kafka/hosts"
	"millrace/source"
)

// The rest of the group waits at most this long for a member to publish what it has read.
const handOverTime = 30 * time.Second

type session struct {
	*Consumer
	parcels source.Parcels // as it was at Resume
	client  *kgo.Client
	admin   *kgo.Client // for offsets, so that they never queue behind a join
	ctx     context.Context
	cancel  context.CancelFunc
	hangUp  context.CancelFunc // ends client's requests
	workers sync.WaitGroup
	wake    chan struct{}
	poke    chan struct{} // for the monitor

	committing sync.Mutex

	mu       sync.Mutex
	group    string // with its cluster's id, once that is known
	current  *assignment
	broken   error
	problems [2]error // of the assignment, and of the monitor
	marked   bool     // somebody asks for watermarks
}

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
	next, durable, committed int64
	end                      int64
	lastTime                 time.Time
	recordSize               int64
}

func (c *Consumer) join() (s *session, err error) {
	s = &session{Consumer: c, parcels: c.parcels, wake: make(chan struct{}, 1), poke: make(chan struct{}, 1)}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	if s.admin, err = kafka.Connect(c.config.Brokers, c.settings.Settings, kafka.ExplicitTransactions(kmsg.TxnOffsetCommit, kmsg.EndTxn)); err != nil {
		return nil, err
	}
	topics := []kgo.Opt{kgo.ConsumeTopics(c.config.Topics...), kgo.AllowAutoTopicCreation()}
	if c.config.Regex != nil {
		topics = []kgo.Opt{kgo.ConsumeRegex(), kgo.ConsumeTopics(c.config.Regex.String()), kgo.ConsumeExcludeTopics("^" + hosts.Topic + "$")}
	}
	var connected context.Context
	connected, s.hangUp = context.WithCancel(context.Background())
	s.mu.Lock() // the callbacks may come before the client is stored
	defer s.mu.Unlock()
	s.client, err = kafka.Connect(c.config.Brokers, c.settings.Settings, slices.Concat(c.settings.Role, topics, []kgo.Opt{
		kgo.ConsumerGroup(c.settings.Group), kgo.DisableAutoCommit(), kgo.WithHooks(s), kgo.WithContext(connected),
		// Eager balancers, as in Java: every generation starts from the committed offsets, and Flume can be in the group too.
		kgo.Balancers(kgo.RangeBalancer(), kgo.RoundRobinBalancer()),
		// A transaction's marker takes an offset, which must be passed to reach a partition's end.
		kgo.KeepControlRecords(), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.OnPartitionsAssigned(s.assigned), kgo.AdjustFetchOffsetsFn(s.position), kgo.OnPartitionsRevoked(s.revoked),
		kgo.OnPartitionsLost(func(context.Context, *kgo.Client, map[string][]int32) { s.lost() }),
	})...)
	if err != nil {
		s.admin.Close()
		return nil, err
	}
	s.workers.Go(s.monitor)
	return s, nil
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (s *session) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.broken = cmp.Or(s.broken, err)
	signal(s.wake)
}

// OnGroupManageError implements kgo.HookGroupManageError.
func (s *session) OnGroupManageError(err error) {
	s.fail(fmt.Errorf("group %s: %w", s.settings.Group, kafka.Explain(err)))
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

func (s *session) close() {
	// What is durable here is committed, and then the ledger need not remember it.
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if s.parcels == nil && s.commitDurable(ctx) == nil {
		s.forgetCommitted()
	}
	s.cancel()
	// The client would first wait for a rebalance to end, which can take minutes.
	s.hangUp()
	s.client.Close()
	s.leave()
	s.admin.Close()
	s.workers.Wait()
}

// leave spares the group a wait for the session's timeout. A static member keeps its place.
func (s *session) leave() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if member, _ := s.client.GroupMetadata(); member != "" && s.instance() == nil {
		request := kmsg.NewPtrLeaveGroupRequest()
		request.Group, request.MemberID, request.Members = s.settings.Group, member, []kmsg.LeaveGroupRequestMember{{MemberID: member}}
		_, _ = request.RequestWith(ctx, s.admin)
	}
}

// identify returns the group's name in a store, which collectors of several clusters may share.
func (s *session) identify(ctx context.Context) (string, error) {
	s.mu.Lock()
	group := s.group
	s.mu.Unlock()
	if group != "" {
		return group, nil
	}
	about, err := kadm.NewClient(s.admin).BrokerMetadata(ctx)
	if err != nil {
		return "", err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.group = about.Cluster + "." + s.settings.Group
	return s.group, nil
}

func (s *session) assigned(ctx context.Context, _ *kgo.Client, partitions map[string][]int32) {
	if len(partitions) == 0 { // no offsets will be fetched
		_, _ = s.position(ctx, nil)
	}
}

// position finishes what earlier members left, and decides where each partition starts.
func (s *session) position(ctx context.Context, offsets map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
		a, err := s.prepare(ctx, offsets)
		s.mu.Lock()
		if s.problems[0] = nil; ctx.Err() == nil {
			s.problems[0] = kafka.Explain(err)
		}
		if err == nil && s.broken == nil && s.ctx.Err() == nil && (s.current == nil || s.current.unsettled == 0) {
			s.begin(a)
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
	var topics []string
	for topic := range offsets {
		topics = append(topics, topic)
	}
	admin := kadm.NewClient(s.admin)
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
	s.clear(ctx)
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

func (s *session) topics() []string {
	if s.config.Regex == nil {
		return s.config.Topics
	}
	return slices.Sorted(slices.Values(s.client.GetConsumeTopics()))
}

// clear discards what members that are gone had uploaded and never committed.
func (s *session) clear(ctx context.Context) {
	if s.parcels == nil {
		return
	}
	group, err := s.identify(ctx)
	if err == nil {
		err = s.parcels.Clear(ctx, group, s.abandoned)
	}
	if err != nil && ctx.Err() == nil {
		s.env.Log.Warn("cannot clear up after earlier collectors yet", "error", err)
	}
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

// begin starts fetching for a. The session's mutex is held.
func (s *session) begin(a *assignment) {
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

func listOffsets(ctx context.Context, list func(context.Context, ...string) (kadm.ListedOffsets, error), topics []string) (map[kafka.Partition]int64, error) {
	listed, err := list(ctx, topics...)
	offsets := map[kafka.Partition]int64{}
	listed.Each(func(o kadm.ListedOffset) {
		offsets[kafka.Partition{Topic: o.Topic, Number: o.Partition}] = o.Offset
		if o.Err != nil && (err == nil || errors.Is(err, kerr.UnknownTopicOrPartition)) { // which hides no other error
			err = fmt.Errorf("topic %s: %w", o.Topic, o.Err)
		}
	})
	return offsets, err
}

// stableOffsets returns the group's offsets once no transaction has any of them in doubt.
func stableOffsets(ctx context.Context, client *kgo.Client, group string) (offsets map[kafka.Partition]kadm.Offset, err error) {
	err = kafka.Persist(ctx, func() error {
		fetched, err := kadm.NewClient(client).FetchOffsets(kadm.RequireStable(ctx), group)
		if errors.Is(err, kerr.GroupIDNotFound) {
			err = nil
		}
		offsets = map[kafka.Partition]kadm.Offset{}
		fetched.Each(func(o kadm.OffsetResponse) {
			if err = cmp.Or(err, o.Err); o.At >= 0 {
				offsets[kafka.Partition{Topic: o.Topic, Number: o.Partition}] = o.Offset
			}
		})
		return err
	})
	return offsets, err
}
