package e2e

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"millrace/internal/kafka"
	"millrace/internal/kafka/hosts"
	"millrace/testbed/rig"
)

// fakeKafka is a cluster within the test, with the shipped configurations' topic in two partitions.
type fakeKafka struct {
	*kfake.Cluster
	t      *testing.T
	client *kgo.Client
	admin  *kadm.Client
}

const (
	logTopic     = "topic_log"
	consumerKey  = "a1.sources.r1.kafka.consumer."
	staticMember = consumerKey + "group.instance.id = only" // so that nobody waits for a dead one
)

func newFakeKafka(t *testing.T) fakeKafka {
	c, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.ClusterID(rand.Text()), kfake.SeedTopics(2, logTopic), kfake.GroupMinSessionTimeout(time.Second))
	rig.Must(t, err)
	t.Cleanup(c.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(c.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(10*time.Millisecond))
	rig.Must(t, err)
	t.Cleanup(client.Close)
	return fakeKafka{c, t, client, kadm.NewClient(client)}
}

func (k fakeKafka) configure(name string, keys ...string) *rig.Host {
	return rig.New(k.t).Configure(append([]string{rig.Shipped(name, "kafka1:9092,kafka2:9092", k.ListenAddrs()[0])}, keys...)...)
}

func (k fakeKafka) logHost(keys ...string) *rig.Host {
	return k.configure("logs-to-kafka.conf", keys...)
}

func (k fakeKafka) collector(keys ...string) *rig.Host {
	return k.configure("kafka-to-hdfs.conf", append([]string{consumerKey + "session.timeout.ms = 4s", consumerKey + "heartbeat.interval.ms = 100"}, keys...)...)
}

func into(h *rig.Host) string { return "a1.sinks.k1.hdfs.path = " + h.Root + "/%Y-%m-%d" }

func (k fakeKafka) produce(partition int32, text string) {
	var records []*kgo.Record
	for line := range strings.Lines(text) {
		records = append(records, &kgo.Record{Topic: logTopic, Partition: partition, Value: []byte(strings.TrimSuffix(line, "\n"))})
	}
	rig.Must(k.t, k.client.ProduceSync(k.t.Context(), records...).FirstErr())
}

func (k fakeKafka) commit(offset int64, note string) {
	offsets := kadm.Offsets{}
	offsets.Add(kadm.Offset{Topic: logTopic, At: offset, LeaderEpoch: -1, Metadata: note})
	rig.Must(k.t, k.admin.CommitAllOffsets(k.t.Context(), "flume", offsets))
}

// before calls do when the next request of a kind arrives, and lets the request through afterwards.
func (k fakeKafka) before(key kmsg.Key, do func()) {
	k.ControlKey(key.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		k.DropControl()
		k.SleepControl(do)
		return nil, nil, false
	})
}

func TestOnFakeKafka(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]func(*testing.T, fakeKafka){
		"kills around each commit": killsAroundCommits, "more collectors than partitions": spareCollector,
		"a stop during a rebalance": stopDuringRebalance, "latest, and a partition is added": latestAndAdded,
		"two clusters and one root": twoClusters, "an offset beyond the end": beyondTheEnd, "once gives up": onceGivesUp,
		"a host remembers its topics": topicsOutliveRestart, "stored books open": storedBooksOpen,
		"once succeeds if only the lag is unknown": onceWithoutLag,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newFakeKafka(t))
		})
	}
}

func killsAroundCommits(t *testing.T, k fakeKafka) {
	c := k.collector(rollFast, staticMember)
	k.killAroundCommits(c).Check(c.Out)
	manifests, _ := filepath.Glob(c.Out + "/_millrace/manifests/*/*")
	equal(t, "manifests left", len(manifests), 0)
}

// killAroundCommits has each tier die once before its transaction can end, and once with the end on its way.
// The collector loses its disk too. It returns the log host.
func (k fakeKafka) killAroundCommits(c *rig.Host) *rig.Host {
	h := k.logHost()
	c.Once()
	killAt := func(key kmsg.Key, h *rig.Host) {
		var killed atomic.Bool
		daemon := make(chan *rig.Daemon, 1)
		k.before(key, func() { (<-daemon).Kill(); killed.Store(true) })
		daemon <- h.Launch()
		rig.Eventually(k.t, key.Name(), killed.Load)
	}
	for _, key := range []kmsg.Key{kmsg.AddOffsetsToTxn, kmsg.EndTxn} {
		h.Log("app.log", 500)
		killAt(key, h)
		h.Once()
		killAt(key, c)
		rig.Must(k.t, os.RemoveAll(c.State))
		c.Once()
	}
	return h
}

func spareCollector(t *testing.T, k fakeKafka) {
	h := rig.New(t)
	var daemons []*rig.Daemon
	for i := range 3 {
		k.produce(int32(i%2), h.Lines(300))
		d := k.collector(into(h)).Start()
		d.AwaitLog("reading partitions")
		daemons = append(daemons, d)
	}
	k.produce(1, h.Lines(300))
	daemons[0].Signal(syscall.SIGHUP)
	for _, d := range daemons {
		d.Stop()
	}
	k.collector(into(h)).Once()
	h.Check(h.Out)
}

// The rebalance waits minutes for a frozen member, and a stop must not.
func stopDuringRebalance(t *testing.T, k fakeKafka) {
	const patient = consumerKey + "session.timeout.ms = 4m"
	frozen := k.collector(patient).Start()
	frozen.AwaitLog("reading partitions")
	frozen.Signal(syscall.SIGSTOP)
	members := func(count int) func() bool {
		return func() bool {
			groups, err := k.admin.DescribeGroups(t.Context(), "flume")
			return err == nil && len(groups["flume"].Members) == count
		}
	}
	d := k.collector(patient).Start()
	rig.Eventually(t, "the second member", members(2))
	d.Stop()
	rig.Eventually(t, "it to leave", members(1))
}

func latestAndAdded(t *testing.T, k fakeKafka) {
	k.produce(0, `{"before":"the group"}`)
	c := k.collector(consumerKey+"auto.offset.reset = latest", consumerKey+"metadata.max.age.ms = 1s")
	d := c.Start()
	d.AwaitLog("reading partitions")
	k.produce(0, c.Lines(10))
	d.AwaitStaged(10)
	d.Signal(syscall.SIGSTOP) // so that the records are there before it sees their partition
	_, err := k.admin.UpdatePartitions(t.Context(), 3, logTopic)
	rig.Must(t, err)
	k.client.PurgeTopicsFromClient(logTopic)
	k.produce(2, c.Lines(10))
	d.Signal(syscall.SIGCONT)
	d.AwaitLog("partitions=3")
	finish(c, d, 10)
}

// Groups of one name in two clusters are strangers: neither clears up after the other, or speaks for its partitions.
func twoClusters(t *testing.T, k fakeKafka) {
	c := k.collector()
	other := newFakeKafka(t).collector(into(c))
	c.Once()
	k.produce(0, c.Lines(100))
	done := make(chan error, 1)
	k.before(kmsg.AddOffsetsToTxn, func() { _, err := other.TryOnce(); done <- err })
	c.Once()
	rig.Must(t, <-done)
	c.Check(c.Out)

	c.Start()
	other.Start()
	rig.Eventually(t, "four partitions to register", func() bool {
		found, _ := filepath.Glob(c.Out + "/_millrace/*/writers/kafka*@*")
		return len(found) == 4
	})
}

// A topic that was made anew may end before the group's offset.
func beyondTheEnd(t *testing.T, k fakeKafka) {
	c := k.collector()
	k.produce(0, c.Lines(10))
	k.commit(5000, "")
	rig.Contains(t, c.Once(), "beyond the partition's end")
	c.Once()
	c.Check(c.Out)
}

func onceGivesUp(t *testing.T, k fakeKafka) {
	fails := func(h *rig.Host, wanted string) {
		out, err := h.TryOnce("--give-up-after=1s", "--stop-timeout=2s")
		equal(t, "the status", status(err), 1)
		rig.Contains(t, out, wanted)
	}
	fails(k.collector("a1.sources.r1.kafka.topics.regex = absent.*"), "no topic matches")
	fails(k.collector("a1.sources.r1.kafka.topics = absent"), "create the topic")
	h := k.logHost("a1.channels.c1.defaultPartitionId = 2")
	h.Log("app.log", 1)
	fails(h, "lower defaultPartitionId")
}

// Trouble that holds nothing back any more is no reason to fail.
func onceWithoutLag(t *testing.T, k fakeKafka) {
	c := k.collector("a1.sinks.k1.hdfs.successMarker = false")
	c.Once()
	k.produce(0, c.Lines(10))
	rig.Must(t, os.RemoveAll(c.Out))
	release := blockStore(t, c)
	d := c.Launch("--once")
	d.AwaitLog("cannot publish") // so it has read to its end
	k.ControlKey(kmsg.ListOffsets.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		k.KeepControl()
		answer, refused := r.ResponseKind().(*kmsg.ListOffsetsResponse), kerr.TopicAuthorizationFailed.Code
		answer.Topics = []kmsg.ListOffsetsResponseTopic{{Topic: logTopic,
			Partitions: []kmsg.ListOffsetsResponseTopicPartition{{Partition: 0, ErrorCode: refused}, {Partition: 1, ErrorCode: refused}}}}
		return answer, nil, true
	})
	d.AwaitLog("trouble with Kafka")
	release()
	rig.Must(t, d.Wait())
	c.Check(c.Out)
}

// Or else the collectors of a topic that events choose would stop waiting for a host that has just restarted.
func topicsOutliveRestart(t *testing.T, k fakeKafka) {
	h := k.logHost("a1.sources.r1.interceptors = to", "a1.sources.r1.interceptors.to.type = static", "a1.sources.r1.interceptors.to.value = log",
		"a1.channels.c1.kafka.topic = topic_%{key}")
	h.Log("app.log", 1)
	h.Once()
	h.Start()
	board, err := hosts.Open(k.ListenAddrs(), kafka.Settings{})
	rig.Must(t, err)
	defer board.Close()
	var all map[string]hosts.Host
	rig.Eventually(t, "the host to register", func() bool { all, err = board.Read(t.Context()); return err == nil && len(all) == 1 })
	_, found := hosts.Slowest(all, []string{logTopic})
	equal(t, "it holds its topic", found, true)
}

// storedBooksOpen runs on a root that was saved in the first version of its books, with a parcel
// committed and not yet renamed, and a merge half done. Never regenerate it. For a new version, add a folder beside it.
func storedBooksOpen(t *testing.T, k fakeKafka) {
	c := k.collector("a1.sinks.k1.hdfs.successMarker = true")
	rig.Must(t, os.CopyFS(c.Out, os.DirFS("testdata/books-v1")))
	manifest := c.Out + "/_millrace/manifests/saved/parcel"
	rig.Write(t, manifest, strings.ReplaceAll(rig.Read(t, manifest), "/saved/root", c.Out))
	k.commit(0, "file://"+manifest)
	c.Once()

	out, _ := c.Run("wait", "out/2024-03-06", "--timeout=0")
	rig.Contains(t, out, "web-2 (through Kafka)")
	out, _ = c.Run("buckets", "out/2024-03-05")
	rig.Contains(t, out, "held open by millrace compact")
	_, err := c.Run("compact", "out")
	rig.Must(t, err)
	out, err = c.Run("audit", "out")
	rig.Must(t, err)
	rig.Contains(t, out, "2 files with 3 events are as published")
	c.Expect("2024-03-05", "one")
	c.Expect("2024-03-05", "two")
	c.Expect("2024-03-06", "three")
	c.Check(c.Out)
}
