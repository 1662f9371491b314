package consume

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"millrace/internal/kafka"
	"millrace/internal/kafka/hosts"
	"millrace/source"
)

// session is one membership of the group.
type session struct {
	*Consumer
	parcels source.Parcels // as it was at Resume
	client  *kgo.Client
	admin   *kgo.Client     // for offsets, so that they never queue behind a join
	ctx     context.Context // of the workers, and of client's requests and callbacks
	cancel  context.CancelFunc
	workers sync.WaitGroup
	wake    chan struct{} // for Wait
	poke    chan struct{} // for the monitor

	committing sync.Mutex

	mu         sync.Mutex
	group      string // with its cluster's id, once that is known
	current    *assignment
	broken     error
	wantsMarks bool // somebody asks for watermarks

	startProblem, monitorProblem error // for Status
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
	s.mu.Lock() // the callbacks may come before the client is stored
	defer s.mu.Unlock()
	s.client, err = kafka.Connect(c.config.Brokers, c.settings.Settings, slices.Concat(c.settings.Role, topics, []kgo.Opt{
		kgo.ConsumerGroup(c.settings.Group), kgo.DisableAutoCommit(), kgo.WithHooks(s), kgo.WithContext(s.ctx),
		// Eager balancers, as in Java: every generation starts from the committed offsets, and Flume can be in the group too.
		kgo.Balancers(kgo.RangeBalancer(), kgo.RoundRobinBalancer()),
		// A transaction's marker takes an offset, which must be passed to reach a partition's end.
		kgo.KeepControlRecords(), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.OnPartitionsAssigned(s.assigned), kgo.AdjustFetchOffsetsFn(s.start), kgo.OnPartitionsRevoked(s.revoked),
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

func (s *session) close() {
	// What is durable here is committed, and then the ledger need not remember it.
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if s.parcels == nil && s.commitDurable(ctx) == nil {
		s.forgetCommitted()
	}
	s.cancel() // or else the client would first wait for a rebalance to end, which can take minutes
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

func (s *session) topics() []string {
	if s.config.Regex == nil {
		return s.config.Topics
	}
	return slices.Sorted(slices.Values(s.client.GetConsumeTopics()))
}

// Member implements source.Shared.
func (c *Consumer) Member() (group, member string) {
	s := c.session.Load()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil {
		member = s.current.member
	}
	return s.group, member
}

func (s *session) instance() *string {
	if id, set := s.client.OptValues(kgo.InstanceID)[0].(string); set && id != "" {
		return &id
	}
	return nil
}
