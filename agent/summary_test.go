package agent

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"millrace/conf"
	"millrace/testbed/rig"
)

func TestSummaryCountsEachKafkaChannelByItsOwnRole(t *testing.T) {
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "flume-channel"))
	rig.Must(t, err)
	t.Cleanup(broker.Close)
	check := func(read, delivered int64, keys ...string) {
		t.Helper()
		plan, err := Build(conf.Parse("/agent.conf", fmt.Sprintf(`
			a1.sources = r1
			a1.channels = topic c1
			a1.sinks = k1
			a1.sources.r1.type = seq
			a1.sources.r1.totalEvents = 3
			a1.sources.r1.channels = c1
			a1.channels.topic.type = kafka
			a1.channels.topic.kafka.bootstrap.servers = %s
			a1.channels.c1.type = memory
			a1.sinks.k1.type = null
			a1.sinks.k1.channel = c1
			%s`, broker.ListenAddrs()[0], strings.Join(keys, "\n"))), "")
		rig.Must(t, err)
		a, err := Start(t.Context(), plan, Options{StateDir: t.TempDir(), Once: true, Log: slog.New(slog.DiscardHandler)})
		rig.Must(t, err)
		rig.Must(t, a.Finish(t.Context(), time.Minute))
		rig.Must(t, a.Stop(time.Minute))
		if got := a.Summary(); got.Read != read || got.Delivered != delivered {
			t.Errorf("%q: got %+v, want %d read and %d delivered", keys, got, read, delivered)
		}
	}
	drain := "a1.sinks = k1 k2\na1.sinks.k2.type = null\na1.sinks.k2.channel = topic"
	check(3, 6, "a1.sources.r1.channels = c1 topic")
	check(6, 6, drain) // the three that the first agent left in the topic
	check(3, 6, "a1.sources.r1.channels = c1 topic", drain)
}
