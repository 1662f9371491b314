package produce

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"millrace/component"
	"millrace/conf"
	"millrace/event"
	"millrace/internal/avroevent"
	"millrace/internal/kafka"
	"millrace/sink/bucket"
)

// router decides each event's topic and partition.
type router struct {
	fixed           string // the topic, if it has no escapes
	fixedBytes      []byte
	escapes         *bucket.Router
	partition       int32 // or -1
	partitionHeader string
	known           map[string]topicFacts
}

type topicFacts struct {
	name       string
	partitions int32
	limit      int32
	refusal    error // why it cannot be written
	asked      time.Time
}

var topicName = regexp.MustCompile(`^[\w.-]+$`)

func legalTopic(name string) bool {
	return topicName.MatchString(name) && len(name) < 250 && name != "." && name != ".."
}

func newRouter(o *conf.Options, config Config) router {
	r := router{fixed: config.Topic, fixedBytes: []byte(config.Topic), partition: -1}
	if strings.Contains(config.Topic, "%") {
		template, err := bucket.Parse(config.Topic)
		if err != nil {
			o.Errorf("kafka.topic", "%v", err)
		}
		r.fixed, r.escapes = "", bucket.NewRouter(template, bucket.Template{}, time.Local, bucket.Rounding{})
	} else if !legalTopic(config.Topic) {
		o.Errorf("kafka.topic", "a topic is one name of letters, digits, ., _ and -")
	}
	partition := conf.Typed(o, conf.Option{Key: "defaultPartitionId", Type: "number", Meaning: "The partition for every event. Unset, the `key` header decides, as in Java."},
		func(text string) (uint64, error) { return strconv.ParseUint(text, 10, 31) })
	if o.IsSet("defaultPartitionId") {
		r.partition = int32(partition)
	}
	r.partitionHeader = o.String("partitionIdHeader", "", "A header that gives the partition, and overrides defaultPartitionId.")
	return r
}

// What a batch and a record add to the bytes of a key, value and headers, at most.
const recordOverhead = 128

// records turns the events that can be sent into records that own their bytes, and rejects the others.
func (p *producer) records(ctx context.Context, b *event.Batch) (*consignment, error) {
	c := spareConsignments.Get().(*consignment)
	c.records, c.arena = slices.Grow(c.records, len(b.Events)), slices.Grow(c.arena, int(b.BodyBytes())+32*len(b.Events))
	var topic topicFacts
	now := time.Now()
	for i := range b.Events {
		e := &b.Events[i]
		name, configured := p.topicOf(b, e)
		if len(name) == 0 {
			b.Reject(e, "no_topic", "the event lacks a time or a header that kafka.topic names")
			continue
		}
		if string(name) != topic.name {
			var err error
			if topic, err = p.facts(ctx, string(name)); err != nil {
				return nil, err
			}
		}
		if topic.refusal != nil && configured {
			return nil, topic.refusal
		} else if topic.refusal != nil {
			b.Reject(e, "bad_topic", topic.refusal.Error())
			continue
		}

		r, start := kgo.Record{Topic: topic.name, Partition: p.router.partition, Timestamp: now}, len(c.arena)
		if p.Avro {
			c.arena = avroevent.Append(c.arena, b, e)
			r.Value = c.arena[start:]
		} else {
			r.Value = c.own(b.Body(e))
		}
		if key, ok := b.Header(e, "key"); ok {
			r.Key = c.own(key)
		}
		for _, h := range p.Headers {
			if value, ok := b.Header(e, h.Name); ok {
				r.Headers = append(r.Headers, kgo.RecordHeader{Key: h.Value, Value: c.own(value)})
				start -= len(h.Value) + 10
			}
		}
		if ms, given, err := number(b, e, p.TimestampHeader); given && err == nil {
			r.Timestamp = time.UnixMilli(ms)
		}
		chosen, given, err := number(b, e, p.router.partitionHeader)
		switch size := len(c.arena) - start + recordOverhead; {
		case size > int(topic.limit):
			b.Reject(e, "too_large", fmt.Sprintf("the record takes %d bytes, and the topic's max.message.bytes or kafka.producer.max.request.size allows %d", size, topic.limit))
		case given && (err != nil || chosen >= int64(topic.partitions)):
			b.Reject(e, "bad_partition", fmt.Sprintf("topic %s has partitions 0 to %d", topic.name, topic.partitions-1))
		case given:
			r.Partition = int32(chosen)
			fallthrough
		default:
			c.records = append(c.records, r)
		}
	}
	return c, nil
}

func number(b *event.Batch, e *event.Event, header string) (n int64, given bool, err error) {
	if header == "" {
		return 0, false, nil
	}
	text, given := b.Header(e, header)
	unsigned, err := strconv.ParseUint(string(text), 10, 62)
	return int64(unsigned), given, err
}

// topicOf also reports whether the topic is the configured one, which no event is to blame for.
func (p *producer) topicOf(b *event.Batch, e *event.Event) (name []byte, configured bool) {
	if p.TopicHeader != "" {
		// A Kafka source's own `topic` header would send the event back to where it came from.
		if name, _ := b.Header(e, p.TopicHeader); len(name) > 0 {
			if origin, _ := b.Header(e, kafka.SourceTopicHeader); !bytes.Equal(name, origin) {
				return name, string(name) == p.router.fixed
			}
		}
	}
	if p.router.escapes == nil {
		return p.router.fixedBytes, true
	}
	if to := p.router.escapes.Route(b, e, e.Time); !to.Undated && to.MissingHeader == "" {
		return []byte(to.Dir), false
	}
	return nil, false
}

// facts asks the broker about a topic, about once a minute.
func (p *producer) facts(ctx context.Context, name string) (topicFacts, error) {
	topic := p.router.known[name]
	if time.Since(topic.asked) < time.Minute {
		return topic, nil
	}
	if len(p.router.known) > 10_000 {
		clear(p.router.known)
	}
	first := topic.partitions == 0 || topic.refusal != nil
	topic = topicFacts{name: name, asked: time.Now()}
	if !legalTopic(name) {
		topic.refusal = fmt.Errorf("%.300q is not a legal topic", name)
		return topic, nil
	}
	request := kmsg.NewPtrMetadataRequest()
	request.Topics, request.AllowAutoTopicCreation = []kmsg.MetadataRequestTopic{{Topic: &name}}, true
	// A topic that is being created is unknown for a moment.
	brief, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	err := kafka.Persist(brief, func() error {
		answer, err := request.RequestWith(ctx, p.client)
		if err != nil || len(answer.Topics) == 0 {
			return errors.Join(err, ctx.Err())
		}
		topic.partitions = int32(len(answer.Topics[0].Partitions))
		return kerr.ErrorForCode(answer.Topics[0].ErrorCode)
	})
	if errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.TopicAuthorizationFailed) || errors.Is(err, kerr.InvalidTopicException) {
		topic.refusal = fmt.Errorf("topic %s: %w", name, err)
	} else if err != nil {
		return topic, err
	} else if p.router.partition >= topic.partitions {
		topic.refusal = component.WithRemedy(fmt.Errorf("topic %s has partitions 0 to %d", name, topic.partitions-1), "lower defaultPartitionId, or add partitions")
	} else if first {
		p.learnLimit(ctx, name)
		p.herald.add(name)
	}
	topic.limit = p.limit(name)
	p.router.known[name] = topic
	return topic, nil
}

// learnLimit lowers the batch size to the topic's, if this user may see that.
func (p *producer) learnLimit(ctx context.Context, topic string) {
	configs, _ := kadm.NewClient(p.client).DescribeTopicConfigs(ctx, topic)
	for _, resource := range configs {
		for _, c := range resource.Configs {
			if limit, err := strconv.ParseInt(c.MaybeValue(), 10, 32); c.Key == "max.message.bytes" && err == nil {
				p.limits.Store(topic, min(p.limit(topic), max(int32(limit), 512)))
			}
		}
	}
}

// partitioner is Java's, except for a record that names its partition.
type partitioner struct{ kgo.Partitioner }

func (p partitioner) ForTopic(topic string) kgo.TopicPartitioner {
	return topicPartitioner{p.Partitioner.ForTopic(topic)}
}

type topicPartitioner struct{ kgo.TopicPartitioner }

func (p topicPartitioner) RequiresConsistency(r *kgo.Record) bool {
	return r.Partition >= 0 || p.TopicPartitioner.RequiresConsistency(r)
}

func (p topicPartitioner) Partition(r *kgo.Record, n int) int {
	if r.Partition >= 0 {
		return int(r.Partition)
	}
	return p.TopicPartitioner.Partition(r, n)
}

func (p topicPartitioner) OnNewBatch() {
	p.TopicPartitioner.(kgo.TopicPartitionerOnNewBatch).OnNewBatch()
}
