// Package consume reads events from Kafka, for the Kafka source and channel.
//
// A session is one membership of the group, from one Resume to the next. Within it,
// an assignment is one generation's partitions. Everything that is read but not
// committed belongs to a single assignment: before a rebalance the session has the
// flow commit what it holds, and if that fails the session ends, the flow drops
// what it had staged, and a new member reads again from the group's offsets.
package consume

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"millrace/component"
	"millrace/conf"
	"millrace/event"
	"millrace/internal/kafka"
	"millrace/internal/kafka/hosts"
	"millrace/source"
)

// Config is what differs between the source and the channel.
type Config struct {
	Brokers []string
	Topics  []string
	Regex   *regexp.Regexp // instead of Topics
	Avro    bool
	// Describe adds the headers timestamp, partition and offset, and TopicHeader if that is not empty.
	Describe    bool
	TopicHeader string
	Headers     []conf.Pair // event header from record header

	ExactlyOnce, Watermarks bool
	TransactionPrefix       string
	// Ended, if set, holds a run with Once back until it returns true.
	Ended func() bool
}

// Consumer is a source.Source and a source.Shared.
type Consumer struct {
	config   Config
	settings kafka.ConsumerSettings

	env             component.Env
	gaps, gapEvents prometheus.Counter
	parcels         source.Parcels
	session         atomic.Pointer[session]
	// firstEnds is where `latest` starts, so that a partition that is added later is read whole.
	firstEnds atomic.Pointer[map[kafka.Partition]int64]
}

// New declares the keys of Kafka's consumer, and returns the source.
func New(o *conf.Options, config Config) *Consumer {
	return &Consumer{config: config, settings: kafka.Consumer(o)}
}

func (c *Consumer) Open(env component.Env) error {
	c.env, c.gaps = env, env.Counter(component.Gaps, component.GapsHelp)
	c.gapEvents = env.Counter("gap_events", "Records that Kafka deleted before they could be read.")
	return nil
}

func (c *Consumer) Close() error {
	if s := c.session.Swap(nil); s != nil {
		s.close()
	}
	return nil
}

func (c *Consumer) Resume(context.Context) error {
	_ = c.Close() // never fails
	s, err := c.join()
	if err == nil {
		c.session.Store(s)
	}
	return err
}

func (c *Consumer) Read(_ context.Context, b *event.Batch) error { return c.session.Load().read(b) }

func (c *Consumer) Wait(ctx context.Context) {
	select {
	case <-c.session.Load().wake:
	case <-ctx.Done():
	}
}

// ExactlyOnce implements source.Shared.
func (c *Consumer) ExactlyOnce() bool { return c.config.ExactlyOnce }

// Share implements source.Shared.
func (c *Consumer) Share(parcels source.Parcels) { c.parcels = parcels }

// Places implements component.Locator.
func (c *Consumer) Places() []string {
	return []string{fmt.Sprintf("kafka://%s/group/%s", slices.Min(c.config.Brokers), c.settings.Group)}
}

// Probe implements component.Prober.
func (c *Consumer) Probe(ctx context.Context) ([]string, error) {
	client, err := kafka.Connect(c.config.Brokers, c.settings.Settings)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	offsets, err := stableOffsets(ctx, client, c.settings.Group)
	if err != nil {
		return nil, kafka.Explain(err)
	}
	findings := []string{fmt.Sprintf("can log in to Kafka at %v; group %s has offsets for %d partitions", c.config.Brokers, c.settings.Group, len(offsets))}
	if len(c.config.Topics) == 0 {
		return findings, nil
	}
	topics, err := kafka.Describe(ctx, client, c.config.Topics...)
	return append(findings, topics...), err
}

// Retire implements component.Retirer, for a log host behind Kafka.
func (c *Consumer) Retire(ctx context.Context, name string) (bool, error) {
	board, err := hosts.Open(c.config.Brokers, c.settings.Settings)
	if err != nil {
		return false, err
	}
	defer board.Close()
	all, err := board.Read(ctx)
	for id, host := range all {
		if host.Name == name {
			return true, board.Post(ctx, id, nil)
		}
	}
	return false, err
}
