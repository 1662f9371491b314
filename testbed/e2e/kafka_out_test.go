//go:build testbed

package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"millrace/testbed/bed"
	"millrace/testbed/rig"
	"millrace/testbed/workload"
)

func takeOver(t *testing.T, p pipe) {
	p.produce(strings.Repeat(`{"Flume":"read this"}`+"\n", 100))
	ends, err := p.admin().ListEndOffsets(t.Context(), p.topic)
	rig.Must(t, err)
	rig.Must(t, p.admin().CommitAllOffsets(t.Context(), p.topic+"-old", ends.Offsets()))
	h := rig.New(t)
	p.produce(h.Lines(100))
	old := strings.NewReplacer("kafka.bootstrap.servers", "zookeeperConnect", "kafka.topics", "topic", "kafka.consumer.group.id = "+p.topic, "groupId = "+p.topic+"-old",
		"= memory", "= file").Replace(p.shipped("kafka-to-hdfs.conf"))
	out, _ := h.Configure(old).TryOnce()
	rig.Contains(t, out, "add a1.sources.r1.kafka.bootstrap.servers")
	out, _ = h.Configure(old, "a1.sources.r1.brokerList = "+p.Address).Run("check", "-f", h.Config)
	rig.Contains(t, out, "acts as a memory channel")
	h.Once()
	h.Check(h.Out)
}

func gapAndLag(t *testing.T, p pipe) {
	h := p.collector("", nil, tinyStaging, "a1.sinks.k1.hdfs.successMarker = false")
	h.Once()
	p.produce(strings.Repeat(`{"deleted":"unread"}`+"\n", 30))
	ends, err := p.admin().ListEndOffsets(t.Context(), p.topic)
	rig.Must(t, err)
	_, err = p.admin().DeleteRecords(t.Context(), ends.Offsets())
	rig.Must(t, err)
	rig.Must(t, os.RemoveAll(h.Out))
	release := blockStore(t, h)
	d := h.Start()
	d.AwaitMetric(30, "millrace_gap_events_total")

	writer := p.logHost("a1.channels.c1.watermarks = false")
	writer.Log("app.log", 400_000)
	rig.Contains(t, writer.Once(), "400,000 delivered")
	d.AwaitMetric(10_000, "millrace_lag_events")
	out, _ := h.Run("status", "--state-dir", h.State)
	rig.Contains(t, out, " records")
	release()
	d.AwaitStaged(400_000)
	rig.Eventually(t, "the lag to go", func() bool { return d.Metric("millrace_lag_events") == 0 })
	d.Stop()
	writer.Check(h.Out)
}

func frozenCollector(t *testing.T, p pipe) {
	first := p.collector("", nil)
	sleeper, admin := first.Start(), p.admin()
	// Records that came earlier could be published with the group's first commit.
	rig.Eventually(t, "the group's first offsets", func() bool {
		offsets, _ := admin.FetchOffsets(t.Context(), p.topic)
		return len(offsets[p.topic]) > 0
	})
	p.produce(first.Lines(1000))
	sleeper.AwaitStaged(1000)
	sleeper.Signal(syscall.SIGSTOP)
	second := p.collector(first.Root, nil, rollFast).Start()
	// Not by its metric, which leaves out files that the sleeper had committed and it only renames.
	rig.Eventually(t, "every line to be published", func() bool {
		lines := 0
		return workload.EachLine(first.Out, func(string, []byte) { lines++ }) == nil && lines >= 1000
	})

	sleeper.Signal(syscall.SIGTERM) // it wakes with the order to publish what it holds
	sleeper.Signal(syscall.SIGCONT)
	rig.Must(t, sleeper.Wait())
	second.Stop()
	p.collector(first.Root, nil).Once() // any member clears up after it
	first.Check(first.Out)
}

func staticReloads(t *testing.T, p pipe) {
	h, c := p.logHost(), p.collector("", nil, staticMember)
	writer, d := h.Start(), c.Start()
	for i := range 4 {
		h.Log("app.log", 2000)
		d.AwaitStaged(2000*i + 1)
		c.Configure(rig.Read(t, c.Config), fmt.Sprint("a1.sinks.k1.hdfs.filePrefix = round", i), fmt.Sprint(consumerKey, "client.id = round", i))
		d.Signal(syscall.SIGHUP)
		rig.Eventually(t, "the new member", func() bool { return strings.Count(d.Log(), "reading partitions") > i+1 })
	}
	d.Kill()
	rig.Must(t, os.RemoveAll(c.State))
	writer.Stop()
	h.Once()
	c.Once()
	h.Check(c.Out)
}

func changeRecords(t *testing.T, p pipe) {
	const debezium = `{"op":"u","after":{"id":1},"source":{"table":"orders","ts_ms":1709654399999},"ts_ms":1709654400500}`
	for name, records := range map[string]map[string]string{
		"maxwell":    {"orders/2024-03-05": `{"database":"shop","table":"orders","type":"insert","ts":1709654399,"data":{"id":1,"ts":5}}`},
		"debezium":   {"orders/2024-03-05": debezium, "users/2024-03-05": `{"schema":{},"payload":` + strings.Replace(debezium, "orders", "users", 1) + `}`},
		"goldengate": {"SHOP.ORDERS/2024-03-06": `{"table":"SHOP.ORDERS","op_type":"I","op_ts":"2024-03-05 16:00:00.000361","after":{"ID":1}}`},
	} {
		h, topic := rig.New(t), "shop."+p.topic+"."+name
		for folder, line := range records {
			p.Produce(topic, []bed.Record{{Value: []byte(strings.TrimSpace(h.Expect(folder, line)))}, {Key: []byte("a tombstone")}})
		}
		h.Configure(p.shipped(name+"-to-hdfs.conf"), "a1.sources.r1.kafka.topics.regex = shop[.]"+p.topic+"[.]"+name, "a1.sources.r1.kafka.consumer.group.id = "+topic).Once()
		h.Check(h.Out)
		equal(t, name+" rejects", len(rejects(t, h)), 0)
	}
}
