//go:build testbed

package plugins

import (
	"strings"
	"testing"

	"millrace/testbed/bed"
	"millrace/testbed/rig"
)

func TestReplayBehindKafkaNeedsLocalCheckpoints(t *testing.T) {
	broker, h := bed.Kafka(t), rig.New(t)
	topic := broker.Topic()
	var records []bed.Record
	for line := range strings.Lines(h.Lines(20)) {
		records = append(records, bed.Record{Value: []byte(strings.TrimSpace(line))})
	}
	broker.Produce(topic, records)
	job := rig.WithoutLogs + `
		a1.sources.r1.type = kafka
		a1.sources.r1.kafka.bootstrap.servers = ` + broker.Address + `
		a1.sources.r1.kafka.topics = ` + topic + `
		a1.sources.r1.kafka.consumer.group.id = ` + topic + `
		a1.sources.r1.kafka.consumer.auto.offset.reset = earliest`
	h.Configure(job, refuseAll).Once()

	d := h.Configure(job).Start("--no-reload-conf")
	out, err := h.Run("rejects", "--replay", "--state-dir", h.State)
	if rig.Contains(t, out, "cannot be replayed", "delivery = at-least-once"); err == nil {
		t.Error("the replay was accepted")
	}
	h.Configure(job, "a1.sources.r1.delivery = at-least-once")
	reload(d)
	rig.Contains(t, rejects(t, h, "--replay"), "Replayed 20 of 20 rejects. The store now holds 0.")
	d.Stop()
	h.Configure(job).Once()
	h.Check(h.Out)
}
