package consume

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"millrace/component"
	"millrace/event"
	"millrace/internal/kafka"
)

const (
	// A collector that freezes in mid-commit keeps its successor waiting this long.
	transactionTimeout = 10 * time.Second
	commitPatience     = time.Minute
)

// position is a partition's place after a batch.
type position struct {
	kafka.Partition
	Next int64 `json:"next"`
	Base int64 `json:"base"` // the group's offset when the batch was read; -1 if it had none

	Member     string `json:"member"`
	Generation int32  `json:"generation"`
}

func (s *session) keyPrefix() string { return "offset/" + url.PathEscape(s.settings.Group) + "/" }

func (s *session) positionOf(a *assignment, p kafka.Partition) event.Change {
	at := a.parts[p]
	return component.Put(s.keyPrefix()+p.String(), position{p, at.next, at.committed, a.member, a.generation})
}

// Commit implements source.Shared. The broker checks the generation in which the batches were read.
// A plain commit would be checked too, but an older broker could store it after the next owner has looked;
// one inside a transaction makes that owner wait for the outcome.
func (c *Consumer) Commit(ctx context.Context, changes []event.Change, note string) error {
	s := c.session.Load()
	commit := kafka.Commit{Group: c.settings.Group, Instance: s.instance(), Offsets: map[kafka.Partition]int64{}, Note: note}
	for _, change := range changes {
		var p position
		if err := json.Unmarshal(change.Value, &p); err != nil {
			return err
		}
		commit.Member, commit.Generation, commit.Offsets[p.Partition] = p.Member, p.Generation, p.Next
	}
	if len(changes) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, commitPatience)
	defer cancel()
	t, err := kafka.Begin(ctx, s.admin, c.config.TransactionPrefix+c.env.ID+"-offsets", transactionTimeout)
	if err == nil {
		err = t.Include(ctx, s.admin, commit)
		if endErr := t.End(ctx, s.admin, err == nil); err == nil {
			err = endErr
		}
	}
	if err != nil {
		return fmt.Errorf("commit the offsets of group %s: %w", commit.Group, kafka.Explain(err))
	}
	return nil
}

// clearAbandoned discards what members that are gone had uploaded and never committed.
func (s *session) clearAbandoned(ctx context.Context) {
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

// abandoned reports whether a parcel can never be committed, and never was. The order matters:
// once its member is out of the group, no commit can begin, so the offsets that follow are the last word.
func (s *session) abandoned(ctx context.Context, member, name string) (bool, error) {
	groups, err := kadm.NewClient(s.admin).DescribeGroups(ctx, s.settings.Group)
	group := groups[s.settings.Group]
	if err = errors.Join(err, group.Err); err != nil {
		return false, err
	}
	if slices.ContainsFunc(group.Members, func(m kadm.DescribedGroupMember) bool { return m.MemberID == member }) {
		return false, nil
	}
	offsets, err := stableOffsets(ctx, s.admin, s.settings.Group)
	for _, offset := range offsets {
		// By the manifest's own name, since collectors may spell one store in different ways.
		if strings.Contains(offset.Metadata, name[strings.LastIndexByte(name, '/'):]) {
			return false, nil
		}
	}
	return err == nil, err
}

// commitDurable gives the group the offsets that the ledger has, when there are no parcels.
func (s *session) commitDurable(ctx context.Context) error {
	s.committing.Lock()
	defer s.committing.Unlock()
	s.mu.Lock()
	a, sent := s.current, map[*progress]int64{}
	request := kmsg.NewPtrOffsetCommitRequest()
	if a != nil {
		request.Group, request.MemberID, request.Generation, request.InstanceID = s.settings.Group, a.member, a.generation, s.instance()
		for p, at := range a.parts {
			if at.durable != at.committed {
				sent[at] = at.durable
				request.Topics = append(request.Topics, kmsg.OffsetCommitRequestTopic{Topic: p.Topic,
					Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Partition: p.Number, Offset: at.durable, LeaderEpoch: -1, Timestamp: -1}}})
			}
		}
	}
	s.mu.Unlock()
	if len(sent) == 0 {
		return nil
	}
	answer, err := request.RequestWith(ctx, s.admin)
	if err != nil {
		return err
	}
	for _, topic := range answer.Topics {
		for _, p := range topic.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return err
			}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for at, offset := range sent {
		at.committed = offset
	}
	return nil
}

func (s *session) forgetCommitted() {
	stored, _ := component.Records[position](s.env.State.Load(), s.keyPrefix()) // the next assignment reports it
	s.mu.Lock()
	defer s.mu.Unlock()
	var changes []event.Change
	for key, p := range stored {
		if s.current != nil && s.current.parts[p.Partition] != nil && s.current.parts[p.Partition].committed == p.Next {
			changes = append(changes, event.Change{Key: s.keyPrefix() + key})
		}
	}
	_ = s.env.State.Commit(changes...) // they are only a precaution
}
