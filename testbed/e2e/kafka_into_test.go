//go:build testbed

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"millrace/testbed/bed"
	"millrace/testbed/rig"
)

func logs(t *testing.T, h *rig.Host) (text string) {
	for _, name := range rig.Files(t, h.In) {
		text += strings.ReplaceAll(rig.Read(t, h.Path(name)), "{cut short\n", "")
	}
	return text
}

func intoKafka(t *testing.T, p pipe) {
	h := p.logHost()
	killWhileWriting(t, h, 12)
	p.checkTopic(p.topic, logs(t, h))
}

func twoTopics(t *testing.T, p pipe) {
	second := p.Topic()
	h := p.logHost("a1.channels = c1 c2", "a1.sinks = k2", "a1.sources.r1.channels = c1 c2", "a1.channels.c2.type = memory", kafkaSink("k2", "c2", p.Address, second))
	out, _ := h.Run("check", "-f", h.Config, "--connect")
	rig.Contains(t, out, "gets a file channel of its own", "has 4 partitions", "may use transactions", "is OK")
	killWhileWriting(t, h, 8)
	p.checkTopic(p.topic, logs(t, h))
	p.checkTopic(second, logs(t, h))
}

func javaPartitions(t *testing.T, p pipe) {
	var records []bed.Record
	for i := range 200 {
		records = append(records, bed.Record{Key: fmt.Appendf(nil, "用户%d", i*i), Value: fmt.Append(nil, i), Timestamp: rig.Midnight + int64(i), Headers: map[string]string{"trace": fmt.Sprint("t", i)}})
	}
	p.Produce(p.topic, records)
	copied := p.Topic()
	p.collector("", nil, "a1.sources.r1.interceptors =", "a1.sources.r1.header.trace = trace", "a1.sinks = k2", kafkaSink("k2", "c1", p.Address, copied),
		"a1.sinks.k2.timestampHeader = timestamp", "a1.sinks.k2.header.trace = trace", "a1.sinks.k2.kafka.producer.compression.type = zstd").Once()
	describe := func(topic string) (all []string) {
		for _, r := range p.Consume(topic) {
			all = append(all, fmt.Sprint(r))
		}
		return slices.Sorted(slices.Values(all))
	}
	if ours, javas := describe(copied), describe(p.topic); len(ours) != 200 || !slices.Equal(ours, javas) {
		t.Errorf("the copy differs:\n%.200v\n%.200v", ours, javas)
	}
}

func noLoop(t *testing.T, p pipe) {
	other := p.Topic()
	p.produce("one event\n")
	h := p.collector("", nil, "a1.sources.r1.interceptors =", "a1.sinks = k2", kafkaSink("k2", "c1", p.Address, other))
	d := h.Start()
	d.AwaitPublished(1)
	d.Kill()
	h.Once()
	p.checkTopic(p.topic, "one event\n")
	p.checkTopic(other, "one event\n")
}

func tooLarge(t *testing.T, p pipe) {
	_, err := p.admin().AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: new("100000")}}, p.topic)
	rig.Must(t, err)
	h := p.logHost("a1.channels.c1.kafka.producer.compression.type = none")
	big := func(size int) string { return fmt.Sprintf(`{"a":"%s"}`+"\n", strings.Repeat("x", size)) }
	good := h.Lines(5000) + big(90_000)
	h.Append("app.log", big(2<<20)+good+big(200_000))
	h.Once()
	p.checkTopic(p.topic, good)
	if all := rejects(t, h); len(all) != 2 || all[0].Reason != "too_large" || all[0].Component != "c1" {
		t.Errorf("rejects: %.60v", all)
	}
}

func kafkaSink(name, channel, brokers, topic string) string {
	return rig.Keys("sinks."+name, "type = kafka", "channel = "+channel, "kafka.bootstrap.servers = "+brokers, "kafka.topic = "+topic)
}
