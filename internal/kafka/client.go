package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// SourceTopicHeader holds the topic that a Kafka source read an event from, whatever becomes of the `topic` header.
const SourceTopicHeader = "sourceTopic"

// Partition is one partition of a topic.
type Partition struct {
	Topic  string `json:"topic"`
	Number int32  `json:"partition"`
}

func (p Partition) String() string { return fmt.Sprintf("%s/%d", p.Topic, p.Number) }

// Connect makes a client. It touches the network only when it is used.
func Connect(brokers []string, settings Settings, more ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(slices.Concat([]kgo.Opt{kgo.SeedBrokers(brokers...)}, settings.Connection, more)...)
}

// Persist repeats do while the broker asks for that, until ctx ends.
func Persist(ctx context.Context, do func() error) error {
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := do()
		if !kerr.IsRetriable(err) && !errors.Is(err, kerr.ConcurrentTransactions) && !kgo.IsRetryableBrokerErr(err) {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return err
		}
	}
}
