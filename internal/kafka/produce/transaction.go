package produce

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"millrace/component"
	"millrace/event"
	"millrace/internal/kafka"
)

// transactional is the exactly-once sink.
type transactional struct {
	*producer
	name string // of the transaction that Prepare left open: "TOPIC PARTITION RANDOM"
}

func (t *transactional) Prepare(ctx context.Context, last bool) ([]event.Change, error) {
	t.name = ""
	changes, err := t.producer.Prepare(ctx, last)
	if err == nil && t.open {
		t.name = fmt.Sprintf("%s %d %s", t.sent.Topic, t.sent.Number, rand.Text())
	}
	return changes, err
}

// Transaction implements sink.Transactional.
func (t *transactional) Transaction() string { return t.name }

// CommitTransaction implements sink.Transactional.
func (t *transactional) CommitTransaction(ctx context.Context) error {
	return t.bounded(ctx, func(ctx context.Context) error {
		id, epoch, err := t.client.ProducerID(ctx)
		if err != nil {
			return err
		}
		// The offset is a real one, so that tools which watch groups see nothing absurd.
		offsets := map[kafka.Partition]int64{t.sent.Partition: t.sent.offset + 1}
		err = kafka.Transaction{ID: t.transaction, Producer: id, Epoch: epoch}.Include(ctx, t.client, kafka.Commit{Group: t.transaction, Offsets: offsets, Note: t.name})
		if err != nil {
			_ = t.client.EndTransaction(ctx, kgo.TryAbort) // or else the next client does
			return explainDenial(err, t.transaction)
		}
		return t.client.EndTransaction(ctx, kgo.TryCommit)
	})
}

func explainDenial(err error, group string) error {
	if errors.Is(err, kerr.GroupAuthorizationFailed) || errors.Is(err, kerr.TopicAuthorizationFailed) {
		return component.WithRemedy(err, "a checkpoint is committed as an offset, so have this user allowed to Read the topic and the group %s, or set delivery = at-least-once", group)
	}
	return err
}

// Committed implements sink.Transactional.
func (t *transactional) Committed(ctx context.Context, name string) (committed bool, err error) {
	request := kmsg.NewPtrOffsetFetchRequest()
	topic := kmsg.OffsetFetchRequestTopic{Topic: strings.Fields(name)[0], Partitions: []int32{0}}
	if _, err := fmt.Sscan(strings.TrimPrefix(name, topic.Topic), &topic.Partitions[0]); err != nil {
		return false, err
	}
	request.Group, request.Topics, request.RequireStable = t.transaction, []kmsg.OffsetFetchRequestTopic{topic}, true

	t.disconnect()
	err = t.bounded(ctx, func(ctx context.Context) error {
		// A new epoch ends the old transaction, one way or the other, and keeps a late commit out.
		if _, _, err := t.client.ProducerID(ctx); err != nil {
			return err
		}
		return kafka.Persist(ctx, func() error {
			answer, err := request.RequestWith(ctx, t.client)
			if err != nil {
				return err
			}
			err = kerr.ErrorForCode(answer.ErrorCode)
			for _, topic := range answer.Topics {
				for _, p := range topic.Partitions {
					committed, err = p.Metadata != nil && *p.Metadata == name, kerr.ErrorForCode(p.ErrorCode)
				}
			}
			if errors.Is(err, kerr.GroupIDNotFound) { // some brokers' way to say that it never committed
				return nil
			}
			return explainDenial(err, t.transaction)
		})
	})
	return committed, err
}
