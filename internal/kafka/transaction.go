package kafka

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"millrace/conf"
)

// ExactlyOnce declares the `delivery` key.
func ExactlyOnce(o *conf.Options) bool {
	return o.Choice("delivery", "`at-least-once` does without transactions, for a cluster that forbids them.", "exactly-once", "at-least-once") == "exactly-once"
}

// TransactionPrefix declares the key that begins the names which transactions use.
func TransactionPrefix(o *conf.Options) string {
	return o.String("transactionalIdPrefix", "millrace-", "Begins the transactional id, and a producer's private group of the same name; for ACLs.")
}

// ExplicitTransactions keeps the given requests at the versions in which a client itself adds a group to its transaction.
func ExplicitTransactions(keys ...kmsg.Key) kgo.Opt {
	versions := kversion.Stable()
	for _, key := range keys {
		versions.SetMaxKeyVersion(key.Int16(), 4)
	}
	return kgo.MaxVersions(versions)
}

// Transaction is a producer's identity at the broker.
type Transaction struct {
	ID       string
	Producer int64
	Epoch    int16
}

// Commit is offsets for a group, with one note for all of them. With no Member, the group is nobody's.
type Commit struct {
	Group, Member string
	Instance      *string
	Generation    int32
	Offsets       map[Partition]int64
	Note          string
}

// Begin takes a new epoch for id, which also aborts a transaction that an earlier attempt left open.
func Begin(ctx context.Context, client *kgo.Client, id string, timeout time.Duration) (Transaction, error) {
	t := Transaction{ID: id}
	request := kmsg.NewPtrInitProducerIDRequest()
	request.TransactionalID, request.TransactionTimeoutMillis = &id, int32(timeout.Milliseconds())
	err := Persist(ctx, func() error {
		answer, err := request.RequestWith(ctx, client)
		if err != nil {
			return err
		}
		t.Producer, t.Epoch = answer.ProducerID, answer.ProducerEpoch
		return kerr.ErrorForCode(answer.ErrorCode)
	})
	return t, err
}

// End commits or aborts a transaction that Begin started.
func (t Transaction) End(ctx context.Context, client *kgo.Client, commit bool) error {
	request := kmsg.NewPtrEndTxnRequest()
	request.TransactionalID, request.ProducerID, request.ProducerEpoch, request.Commit = t.ID, t.Producer, t.Epoch, commit
	return Persist(ctx, func() error {
		answer, err := request.RequestWith(ctx, client)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(answer.ErrorCode)
	})
}

// Include makes c a part of the transaction.
func (t Transaction) Include(ctx context.Context, client *kgo.Client, c Commit) error {
	add := kmsg.NewPtrAddOffsetsToTxnRequest()
	add.TransactionalID, add.ProducerID, add.ProducerEpoch, add.Group = t.ID, t.Producer, t.Epoch, c.Group
	if err := Persist(ctx, func() error {
		answer, err := add.RequestWith(ctx, client)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(answer.ErrorCode)
	}); err != nil {
		return err
	}

	request := kmsg.NewPtrTxnOffsetCommitRequest()
	request.TransactionalID, request.ProducerID, request.ProducerEpoch = t.ID, t.Producer, t.Epoch
	if request.Group = c.Group; c.Member != "" {
		request.MemberID, request.InstanceID, request.Generation = c.Member, c.Instance, c.Generation
	}
	for p, offset := range c.Offsets {
		partition := kmsg.TxnOffsetCommitRequestTopicPartition{Partition: p.Number, Offset: offset, LeaderEpoch: -1, Metadata: &c.Note}
		i := slices.IndexFunc(request.Topics, func(t kmsg.TxnOffsetCommitRequestTopic) bool { return t.Topic == p.Topic })
		if i < 0 {
			i, request.Topics = len(request.Topics), append(request.Topics, kmsg.TxnOffsetCommitRequestTopic{Topic: p.Topic})
		}
		request.Topics[i].Partitions = append(request.Topics[i].Partitions, partition)
	}
	return Persist(ctx, func() error {
		answer, err := request.RequestWith(ctx, client)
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
		return nil
	})
}
