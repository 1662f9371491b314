// Package produce writes events to Kafka, for the Kafka sink and channel.
//
// Each checkpoint is one transaction. Its name is committed inside it, as the note
// on an offset of a private group, so that after a crash the broker itself can say
// whether it took effect.
package produce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"millrace/component"
	"millrace/conf"
	"millrace/event"
	"millrace/internal/kafka"
	"millrace/sink"
)

// Config is what differs between the sink and the channel.
type Config struct {
	Brokers         []string
	Topic           string // with escapes
	TopicHeader     string // whose value overrides Topic; may be empty
	TimestampHeader string
	Headers         []conf.Pair // event header to record header
	Avro            bool

	ExactlyOnce, Watermarks bool
	TransactionPrefix       string
	// Ended, if set, is called once the flow has made its last checkpoint.
	Ended func()
}

const (
	maxBuffered = 8 << 20
	// With no answer for this long, the flow fails, says why, and begins again.
	patience = 30 * time.Second
)

// producer is the at-least-once sink, and most of the other.
type producer struct {
	Config
	settings    kafka.ProducerSettings
	transaction string // its id at the broker; empty without transactions
	router      router
	herald      herald

	env    component.Env
	client *kgo.Client
	life   context.Context // of the client's records
	end    context.CancelFunc
	open   bool // there are records since the last checkpoint
	last   bool
	limits sync.Map // topic → largest batch

	mu      sync.Mutex
	failure error
	sent    struct { // a record that the broker has taken
		kafka.Partition
		offset int64
	}
}

// New declares the keys of Kafka's producer, and returns the sink.
func New(o *conf.Options, config Config) sink.Sink {
	p := &producer{Config: config, settings: kafka.Producer(o), router: newRouter(o, config)}
	if p.herald.enabled = config.Watermarks; !config.ExactlyOnce {
		return p
	}
	if p.transaction = config.TransactionPrefix; p.settings.Acks != -1 {
		o.Warnf("kafka.producer.acks", "transactions need acks = all, which is used; fewer can lose events, and take delivery = at-least-once")
	}
	return &transactional{producer: p}
}

func (p *producer) Open(env component.Env) (err error) {
	if p.env = env; p.transaction != "" {
		p.transaction += env.ID
	}
	p.herald.topics, err = component.Get[[]string](env.State.Load(), topicsKey)
	return err
}

func (p *producer) Close() error {
	p.disconnect()
	p.herald.close()
	return nil
}

func (p *producer) disconnect() {
	if p.client != nil {
		p.end()
		p.client.Close()
		p.client = nil
	}
}

func (p *producer) connect() (err error) {
	if p.client != nil {
		return nil
	}
	opts := append(slices.Clip(p.settings.Role), kgo.AllowAutoTopicCreation(), kgo.MaxBufferedBytes(max(maxBuffered, 2*int(p.settings.MaxBatch))),
		kgo.MaxBufferedRecords(1<<17), kgo.RecordPartitioner(partitioner{kgo.StickyKeyPartitioner(nil)}), kgo.ProducerBatchMaxBytesFn(p.limit))
	switch {
	case p.transaction != "":
		opts = append(opts, kgo.TransactionalID(p.transaction), kgo.TransactionTimeout(p.settings.TransactionTimeout), kafka.ExplicitTransactions(kmsg.TxnOffsetCommit))
	case p.settings.Acks == 0:
		opts = append(opts, kgo.DisableIdempotentWrite(), kgo.RequiredAcks(kgo.NoAck()))
	case p.settings.Acks == 1:
		opts = append(opts, kgo.DisableIdempotentWrite(), kgo.RequiredAcks(kgo.LeaderAck()))
	}
	p.life, p.end = context.WithCancel(context.Background())
	p.client, err = kafka.Connect(p.Brokers, p.settings.Settings, opts...)
	return err
}

func (p *producer) limit(topic string) int32 {
	if limit, ok := p.limits.Load(topic); ok {
		return limit.(int32)
	}
	return p.settings.MaxBatch
}

// Recover drops the client. The next one has the same id, which aborts what this one left open.
func (p *producer) Recover(context.Context) ([]sink.Task, error) {
	p.disconnect()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open, p.failure, p.router.known = false, nil, map[string]topicFacts{}
	p.herald.reset()
	return nil, nil
}

func (p *producer) Room() error { return p.herald.awaitRegistration() }

// bounded runs do, and makes the client give up if that takes too long or ctx ends.
func (p *producer) bounded(ctx context.Context, do func(context.Context) error) error {
	if err := p.connect(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	defer context.AfterFunc(ctx, p.end)()
	err := do(ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	if err = cmp.Or(p.failure, err); err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return component.WithRemedy(fmt.Errorf("no answer from Kafka at %v for %v", p.Brokers, patience), "see that the brokers are up and reachable")
	}
	return kafka.Explain(err)
}

func (p *producer) Write(ctx context.Context, b *event.Batch) error {
	return p.bounded(ctx, func(ctx context.Context) error {
		c, err := p.records(ctx, b)
		if err != nil || len(c.records) == 0 {
			return err
		}
		if !p.open && p.transaction != "" {
			if _, _, err := p.client.ProducerID(ctx); err != nil {
				return err
			}
			if err := p.client.BeginTransaction(); err != nil {
				return err
			}
		}
		p.open = true
		records, answered := c.records, func(r *kgo.Record, err error) { p.answered(c, r, err) }
		for i := range records {
			p.client.Produce(p.life, &records[i], answered)
		}
		return nil
	})
}

func (p *producer) answered(c *consignment, r *kgo.Record, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil {
		p.sent.Partition, p.sent.offset = kafka.Partition{Topic: r.Topic, Number: r.Partition}, r.Offset
		c.countTaken()
	} else if p.failure == nil {
		p.failure = fmt.Errorf("write to topic %s: %w", r.Topic, err)
		if errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge) {
			// The topic's limit is lower than we could learn. The next attempt finds it, or comes nearer.
			p.limits.Store(r.Topic, max(p.limit(r.Topic)/4*3, 512))
		}
	}
}

func (p *producer) Prepare(ctx context.Context, last bool) ([]event.Change, error) {
	if p.last = last; !p.open {
		return nil, nil
	}
	return nil, p.bounded(ctx, p.client.Flush)
}

func (p *producer) Commit(context.Context) ([]sink.Task, error) {
	if p.open = false; p.last && p.Ended != nil {
		p.Ended()
	}
	return p.announce(), nil
}

// Places implements component.Locator.
func (p *producer) Places() []string {
	return []string{fmt.Sprintf("kafka://%s/%s", slices.Min(p.Brokers), p.Topic)}
}

// Probe implements component.Prober.
func (p *producer) Probe(ctx context.Context) (findings []string, err error) {
	if p.transaction != "" {
		p.transaction += "check"
	}
	defer p.disconnect()
	err = p.bounded(ctx, func(ctx context.Context) error {
		if err := p.client.Ping(ctx); err != nil {
			return err
		}
		findings = append(findings, fmt.Sprintf("can log in to Kafka at %v", p.Brokers))
		if p.router.fixed != "" {
			found, err := kafka.Describe(ctx, p.client, p.router.fixed)
			if findings = append(findings, found...); err != nil {
				return err
			}
		}
		if _, _, err := p.client.ProducerID(ctx); err != nil || p.transaction == "" {
			return err
		}
		findings = append(findings, "may use transactions")
		return nil
	})
	return findings, err
}
