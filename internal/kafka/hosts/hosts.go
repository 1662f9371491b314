// Package hosts carries log hosts' watermarks to the collectors, in a compacted
// topic of its own, so that other consumers of the data never see them.
//
// A record says: all that reached this host's logs by this time is in these topics.
// A collector reads the records first and the topics' ends second, so those ends
// cover what the records speak of, and no offsets need travel with them.
package hosts

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"millrace/component"
	"millrace/internal/kafka"
)

// Topic has one record for each log host, keyed by its writer's id.
const Topic = "millrace-watermarks"

// Host is a record of Topic.
type Host struct {
	Version int       `json:"version"`
	Name    string    `json:"name"`
	Topics  []string  `json:"topics"`
	Time    time.Time `json:"time"`
}

// Board is a client of Topic. It is not safe for concurrent use.
type Board struct {
	client  *kgo.Client
	created bool
	reading bool
	next    map[int32]int64
	hosts   map[string]Host
}

// Open returns a board. It touches the network only when it is used.
func Open(brokers []string, settings kafka.Settings) (*Board, error) {
	client, err := kafka.Connect(brokers, settings, kgo.DisableIdempotentWrite(), kgo.FetchMaxWait(5*time.Second))
	if err != nil {
		return nil, err
	}
	return &Board{client: client, next: map[int32]int64{}, hosts: map[string]Host{}}, nil
}

// Close releases the board's connections.
func (b *Board) Close() { b.client.Close() }

func explain(err error) error {
	if errors.Is(err, kerr.TopicAuthorizationFailed) || errors.Is(err, kerr.PolicyViolation) {
		return component.WithRemedy(fmt.Errorf("topic %s: %w", Topic, err),
			"create it with cleanup.policy=compact and let log hosts write it and collectors read it, or set watermarks = false")
	}
	return kafka.Explain(err)
}

// Post replaces a writer's record. nil retires the writer.
func (b *Board) Post(ctx context.Context, id string, host *Host) error {
	if !b.created {
		admin := kadm.NewClient(b.client)
		_, err := admin.CreateTopic(ctx, 1, -1, map[string]*string{"cleanup.policy": new("compact"), "segment.ms": new("3600000")}, Topic)
		if err != nil { // no matter, if it exists
			if ends, listErr := admin.ListEndOffsets(ctx, Topic); errors.Join(listErr, ends.Error()) != nil {
				return explain(err)
			}
		}
		b.created = true
	}
	record := &kgo.Record{Topic: Topic, Key: []byte(id)}
	if host != nil {
		host.Version = 1
		record.Value, _ = json.Marshal(host) // strings and a time
	}
	return explain(b.client.ProduceSync(ctx, record).FirstErr())
}

// Read returns every host's latest record, by id.
func (b *Board) Read(ctx context.Context) (map[string]Host, error) {
	ends, err := kadm.NewClient(b.client).ListEndOffsets(ctx, Topic)
	if err = errors.Join(err, ends.Error()); errors.Is(err, kerr.UnknownTopicOrPartition) && !b.reading {
		return nil, nil // no producer is millrace
	} else if err != nil {
		return nil, explain(err)
	}
	if !b.reading {
		b.client.AddConsumeTopics(Topic)
		b.reading = true
	}
	for number, end := range ends[Topic] {
		for b.next[number] < end.Offset {
			fetches := b.client.PollFetches(ctx)
			fetches.EachRecord(b.note)
			if err := fetches.Err(); err != nil {
				return nil, explain(err)
			}
		}
	}
	return b.hosts, nil
}

func (b *Board) note(r *kgo.Record) {
	var host Host
	if b.next[r.Partition] = r.Offset + 1; json.Unmarshal(r.Value, &host) == nil {
		b.hosts[string(r.Key)] = host
	} else {
		delete(b.hosts, string(r.Key))
	}
}

// Slowest returns the host of the given topics that is furthest behind.
func Slowest(all map[string]Host, topics []string) (slowest Host, found bool) {
	for _, id := range slices.Sorted(maps.Keys(all)) {
		host := all[id]
		writes := slices.ContainsFunc(host.Topics, func(topic string) bool { return slices.Contains(topics, topic) })
		if writes && (!found || host.Time.Before(slowest.Time)) {
			slowest, found = host, true
		}
	}
	return slowest, found
}
