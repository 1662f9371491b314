package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"millrace/testbed/rig"
	"millrace/testbed/workload"
)

// The two tiers, as conf/ ships them.
func init() {
	for _, tier := range []struct {
		name, needs string
		run         func(*trial, engine, string) usage
		bare        string
	}{
		{"logs-to-kafka", "TESTBED_KAFKA", intoKafka, "bare-producer"},
		{"kafka-to-hdfs", "TESTBED_KAFKA TESTBED_HDFS", outOfKafka, "bare-consumer"},
	} {
		// by gives an engine the shipped file, a new topic and the trial's places.
		by := func(run func(topic string) engine) func(*trial) usage {
			return func(t *trial) usage {
				t.read(shape{Lines: *lines / 2})
				topic, remove := newTopic()
				defer remove()
				return tier.run(t, func(t *trial, j job) usage {
					j.config, j.want = []string{rig.ShippedForKafka(tier.name+".conf", os.Getenv("TESTBED_KAFKA"), topic)}, t.in.days
					return run(topic)(t, j)
				}, topic)
			}
		}
		bare := func(topic string) engine {
			return func(t *trial, _ job) usage { return t.start(baseline(tier.bare, topic, t.in.dir, t.root)).wait() }
		}
		ours := "kafka/" + tier.name
		rows = append(rows,
			row{name: "kafka/" + tier.bare, needs: tier.needs, run: by(bare)},
			row{name: ours, against: "kafka/" + tier.bare, needs: tier.needs, run: by(func(string) engine { return byMillrace })},
			row{name: "peer/flume-" + tier.name, against: ours, needs: tier.needs + " TESTBED_FLUME", peer: true, run: by(func(string) engine { return byFlume })},
		)
	}
}

func newTopic() (name string, remove func()) {
	admin, name := kadm.NewClient(kafkaClient()), fmt.Sprint("bench-", time.Now().UnixNano())
	_, err := admin.CreateTopic(context.Background(), 4, 1, nil, name)
	must(err)
	return name, func() {
		defer admin.Close()
		_, err := admin.DeleteTopic(context.Background(), name)
		must(err)
	}
}

func intoKafka(t *trial, run engine, topic string) usage {
	used, got := run(t, job{}), workload.Days{}
	consume(topic, func(value []byte) { got.Add(dayOf(value), value) })
	expectDays(got, t.in.days)
	return used
}

// outOfKafka starts with the whole input as a backlog.
func outOfKafka(t *trial, run engine, topic string) usage {
	must(bareProducer(topic, t.in.dir))
	used := inHDFS(run)(t, job{})
	t.verify()
	return used.noting("%d MB out", t.stored()/1e6)
}
