//go:build testbed

package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"millrace/testbed/bed"
	"millrace/testbed/rig"
)

// pipe is a topic, and makes the hosts at its two ends from the shipped configurations.
type pipe struct {
	*bed.Broker
	t     *testing.T
	topic string
}

func newPipe(t *testing.T) pipe {
	b := bed.Kafka(t)
	return pipe{b, t, b.Topic()}
}

func (p pipe) shipped(name string) string { return rig.ShippedForKafka(name, p.Address, p.topic) }

func (p pipe) logHost(keys ...string) *rig.Host {
	return rig.New(p.t).Configure(append([]string{p.shipped("logs-to-kafka.conf")}, keys...)...)
}

const quickSessions = "a1.sources.r1.kafka.consumer.session.timeout.ms = 3s\na1.sources.r1.kafka.consumer.heartbeat.interval.ms = 200"

// collector writes to root, or with none to its own Out.
func (p pipe) collector(root string, env []string, keys ...string) *rig.Host {
	h := rig.New(p.t)
	if h.Env = env; root != "" {
		h.Root = root
	}
	return h.Configure(append([]string{p.shipped("kafka-to-hdfs.conf"), quickSessions}, keys...)...)
}

func (p pipe) admin() *kadm.Client {
	client, err := kgo.NewClient(kgo.SeedBrokers(p.Address))
	rig.Must(p.t, err)
	p.t.Cleanup(client.Close)
	return kadm.NewClient(client)
}

func (p pipe) produce(text string) {
	var records []bed.Record
	for line := range strings.Lines(text) {
		records = append(records, bed.Record{Value: []byte(strings.TrimSuffix(line, "\n"))})
	}
	p.Produce(p.topic, records)
}

// values returns, sorted, the lines that Java's client finds in a topic.
func (p pipe) values(topic string) (lines []string) {
	for _, r := range p.Consume(topic) {
		lines = append(lines, string(r.Value))
	}
	slices.Sort(lines)
	return lines
}

// checkTopic compares what Java's client reads from a topic with the hosts' lines.
func (p pipe) checkTopic(topic string, text string) {
	p.t.Helper()
	want := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	if got := p.values(topic); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		p.t.Errorf("topic %s has %d records, %d of them distinct; want %d", topic, len(got), len(slices.Compact(got)), len(want))
	}
}

// The tests that leave the broker alone run together, and then the one that restarts it.
func TestOnKafka(t *testing.T) {
	t.Parallel()
	t.Run("calm", func(t *testing.T) {
		for name, test := range map[string]func(*testing.T, pipe){
			"into Kafka under kills": intoKafka, "two topics from one source": twoTopics, "Java's partitions": javaPartitions,
			"K2 no loop": noLoop, "E4 too large": tooLarge, "a channel with both ends": bothEnds, "C3 old keys and Flume's offsets": takeOver,
			"a gap and the lag": gapAndLag, "a frozen collector": frozenCollector, "change records": changeRecords,
			"the marker waits for every host": markerThroughKafka, "a log host is retired": retireThroughKafka,
			"a static member is reloaded and killed": staticReloads,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t, newPipe(t))
			})
		}
	})
	t.Run("K1 two tiers in a storm", twoTiers)
}

func TestOnSecureKafka(t *testing.T) {
	b := bed.SecureKafka(t)
	through := func(login bed.Login, keys ...string) *rig.Host {
		topic := fmt.Sprint("secure-", rand.Uint64())
		keys = append(keys, "a1.channels.c1.type = kafka", "a1.channels.c1.kafka.topic = "+topic, "a1.channels.c1.kafka.consumer.group.id = "+topic)
		for key, value := range login.Keys("producer", "consumer") {
			keys = append(keys, "a1.channels.c1."+key+" = "+strings.NewReplacer(`\`, `\\`, "\n", `\n`).Replace(value))
		}
		h := rig.New(t).Configure(job(keys...)...)
		h.Log("app.log", 100)
		return h
	}
	h := through(b.Logins()["SCRAM-SHA-512"])
	h.Once()
	h.Check(h.Out)

	out, err := through(b.Restricted()).TryOnce("--give-up-after=2s")
	equal(t, "refused", err != nil, true)
	rig.Contains(t, out, "delivery = at-least-once")
	h = through(b.Restricted(), "a1.channels.c1.delivery = at-least-once")
	h.Once()
	h.Once()
	h.Check(h.Out)
}
