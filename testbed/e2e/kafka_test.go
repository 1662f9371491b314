//go:build testbed

package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"millrace/testbed/bed"
	"millrace/testbed/rig"
)

var stormTime = flag.Duration("storm", 40*time.Second, "how long the two tiers are tormented")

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

func (p pipe) shipped(name string) string {
	return strings.NewReplacer("kafka1:9092,kafka2:9092", p.Address, "topic_log", p.topic, "group.id = flume", "group.id = "+p.topic, "/var/log/shop", "@IN@",
		"hdfs://namenode:8020/origin_data/shop/log", "@OUT@", "hdfs://namenode:8020/origin_data/shop/db", "@OUT@").Replace(read(p.t, "../../conf/"+name))
}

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

func kafkaSink(name, channel, brokers, topic string) string {
	return strings.ReplaceAll(fmt.Sprintf("K.type = kafka\nK.channel = %s\nK.kafka.bootstrap.servers = %s\nK.kafka.topic = %s\n", channel, brokers, topic), "K.", "a1.sinks."+name+".")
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

func logs(t *testing.T, h *rig.Host) (text string) {
	for _, name := range rig.Files(t, h.In) {
		text += strings.ReplaceAll(read(t, h.Path(name)), "{cut short\n", "")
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

func bothEnds(t *testing.T, p pipe) {
	p.produce("not Avro\n")
	h := rig.New(t).Configure(job("a1.channels.c1.type = kafka", "a1.channels.c1.kafka.bootstrap.servers = "+p.Address,
		"a1.channels.c1.kafka.topic = "+p.topic, "a1.channels.c1.kafka.consumer.group.id = "+p.topic)...)
	for range 2 {
		h.Log("app.log", 20_000)
		h.Once()
	}
	h.Check(h.Out) // so the time has come through in the Avro headers
	equal(t, "rejects", fmt.Sprint(len(rejects(t, h)), rejects(t, h)[0].Reason), "1invalid_avro")
}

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
	second.AwaitPublished(1000)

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
		c.Configure(read(t, c.Config), fmt.Sprint("a1.sinks.k1.hdfs.filePrefix = round", i), fmt.Sprint(consumerKey, "client.id = round", i))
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

// twoTiers has three log hosts and three collectors, while any of them is killed, frozen, stopped or robbed of its disk, and the broker restarts.
func twoTiers(t *testing.T) {
	plainCluster.Lock()
	defer plainCluster.Unlock()
	p, cluster := newPipe(t), bed.HDFS(t)
	root := cluster.TempDir()
	seed := rand.Uint64()
	t.Logf("seed %d", seed)
	end := time.Now().Add(*stormTime)
	var all sync.WaitGroup
	var books []*rig.Book
	var hosts []*rig.Host
	torment := func(h *rig.Host, number int, diskless bool) {
		random := rand.New(rand.NewPCG(seed, uint64(number)))
		time.Sleep(time.Duration(number%3) * 2 * time.Second) // so members are added while others work
		for round := number; time.Now().Before(end); round++ {
			d := h.Launch("--stop-timeout=3s")
			time.Sleep(4*time.Second + time.Duration(random.IntN(5000))*time.Millisecond)
			switch []string{"kill", "freeze", "stop"}[round%3] {
			case "freeze":
				d.Signal(syscall.SIGSTOP)
				time.Sleep(5 * time.Second)
				d.Signal(syscall.SIGCONT)
				time.Sleep(2 * time.Second)
			case "stop":
				d.Signal(syscall.SIGTERM)
				_ = d.Wait() // it may not have got as far as to catch the signal
			}
			if d.Kill(); diskless {
				rig.Must(t, os.RemoveAll(h.State))
			}
		}
	}
	for i := range 3 {
		h := p.logHost()
		books, hosts = append(books, &h.Book), append(hosts, h)
		all.Go(func() {
			for ; time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
				h.Log("app.log", 30)
			}
		})
		all.Go(func() { torment(h, i, false) })
		c := p.collector(cluster.URL+root, cluster.Env(), rollFast, fileChannel)
		all.Go(func() { torment(c, 3+i, i == 0) })
	}
	time.Sleep(*stormTime / 2)
	p.Kill("broker")
	p.Start("broker")
	all.Wait()

	p.Restore()
	total := 0
	for _, h := range hosts {
		h.Once()
		total += h.Count()
	}
	rig.Eventually(t, "the dead members to leave the group", func() bool {
		groups, err := p.admin().DescribeGroups(t.Context(), p.topic)
		return err == nil && len(groups[p.topic].Members) == 0
	})
	last := p.collector(cluster.URL+root, cluster.Env())
	out := last.Once()
	tree := cluster.Download(root)
	last.Check(tree, books...)
	manifests, _ := filepath.Glob(tree + "/_millrace/manifests/*/*")
	equal(t, "manifests left", len(manifests), 0)
	t.Logf("%d lines; the last collector: %s", total, out[strings.LastIndex(out, "Read "):])
}

func markerThroughKafka(t *testing.T, p pipe) {
	n, root := comingNight(), t.TempDir()
	hosts := [3]*rig.Host{p.logHost(), p.logHost(), p.logHost()}
	first, second := p.collector("file://"+root, nil, n.keys()), p.collector("file://"+root, nil, n.keys())
	d := first.Start()
	rig.Eventually(t, "a registration", func() bool { found, _ := filepath.Glob(root + "/_millrace/*/writers/*@*"); return len(found) >= 4 })
	d.Stop()
	backdate(t, root)
	collectors := []*rig.Daemon{first.Start(), second.Start()}

	acrossMidnight(t, n, root, hosts, func() bool {
		held := buckets(t, first, root)[n.day(1)].HeldBy
		return len(held) == 4 && held[0].Upstream != ""
	})
	for _, d := range collectors {
		d.Stop()
	}
	first.Once()
	hosts[0].Check(root)
}

func retireThroughKafka(t *testing.T, p pipe) {
	h, c := p.logHost(), p.collector("", nil, bySecond, "a1.sources.r1.interceptors = when table")
	dead := h.Start()
	h.Log("app.log", 1)
	dead.AwaitMetric(1, "millrace_events_out_total", `kind="channel"`)
	dead.Kill()
	c.Start()
	rig.Eventually(t, "a registration", func() bool { found, _ := filepath.Glob(c.Out + "/_millrace/*/writers/*@*"); return len(found) >= 4 })
	folder := logNow(c, 1)
	p.produce(read(t, c.Path("app.log"))) // by a producer that is not millrace

	var name string
	rig.Eventually(t, "the dead host to be named", func() bool {
		out, _ := c.Run("wait", "-f", c.Config, folder, "--timeout=0")
		before, _, named := strings.Cut(out, " (through Kafka)")
		name = before[strings.LastIndexByte(before, ' ')+1:]
		return named
	})
	out, _ := c.Run("retire", "-f", c.Config, name)
	rig.Contains(t, out, name+" is retired")
	_, err := c.Run("wait", "-f", c.Config, folder, "--timeout=90s")
	rig.Must(t, err)
	equal(t, "events", buckets(t, c, c.Out)[folder].Events, 1)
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
