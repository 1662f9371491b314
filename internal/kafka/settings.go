// Package kafka is what the Kafka source, sink and channel share.
package kafka

import (
	"cmp"
	"errors"
	"maps"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"millrace/conf"
)

// Settings are the client options that a configuration asks for. They leave out the brokers' addresses.
type Settings struct {
	Connection []kgo.Opt // security, timeouts and client id, for any client
	Role       []kgo.Opt // what only a producer, or only a consumer, takes
}

const (
	serversKey     = "kafka.bootstrap.servers"
	producerPrefix = "kafka.producer."
	consumerPrefix = "kafka.consumer."
)

var misplacedSecurity = regexp.MustCompile(`(?i)^(?:kafka\.|producer\.|consumer\.)?((?:ssl|sasl|security)\..*)`)

// Brokers returns the addresses at which a client first asks for the cluster.
func Brokers(o *conf.Options) []string {
	key, brokers := serversKey, o.List(serversKey, "Some of the cluster's brokers, each as HOST:PORT. Required.")
	if old := o.List("brokerList", "The old name of "+serversKey+"."); len(brokers) == 0 && len(old) > 0 {
		key, brokers = "brokerList", old
	}
	o.Ignored("ZooKeeper is never asked: brokers and offsets come from Kafka itself.", "zookeeperConnect", "migrateZookeeperOffsets")
	switch {
	case len(brokers) > 0:
	case o.IsSet("zookeeperConnect"):
		o.Errorf("zookeeperConnect", "brokers cannot be found through ZooKeeper; add %s = HOST:PORT,...", o.FullKey(serversKey))
	default:
		o.Errorf(serversKey, "missing; add this key, with some of the cluster's brokers as HOST:PORT,...")
	}
	for i, broker := range brokers {
		if _, address, ok := strings.Cut(broker, "://"); ok { // as in Java, a listener's name means nothing here
			brokers[i] = address
		}
		host, port, _ := net.SplitHostPort(brokers[i])
		if _, err := strconv.ParseUint(port, 10, 16); err != nil || host == "" {
			o.Errorf(key, "cannot use %q: expected HOST:PORT, such as kafka1:9092", broker)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(o.Values())) {
		if m := misplacedSecurity.FindStringSubmatch(key); m != nil {
			refuse(o, key, "a security setting has no effect here; write "+producerPrefix+m[1]+" or "+consumerPrefix+m[1])
		}
	}
	return brokers
}

// refuse reports a key that nothing declares, and keeps its value from being printed.
func refuse(o *conf.Options, key, message string) {
	o.Secret(key, "")
	o.Errorf(key, "%s", message)
}

// client reads the keys of one of Java's clients. Options.Under would hide them from the reference page.
type client struct {
	*conf.Options
	prefix string
}

func (c client) millis(name, fallback, meaning string) time.Duration {
	return c.Duration(c.prefix+name, fallback, time.Millisecond, meaning)
}

// size is at most 1 GiB, the most that the client handles. Configurations give more to mean no limit.
func (c client) size(name, fallback, meaning string) int32 {
	return int32(min(c.Size(c.prefix+name, fallback, meaning), 1<<30))
}

func (c client) ignored(why string, names ...string) {
	for _, name := range names {
		c.Ignored(why, c.prefix+name)
	}
}

// checked returns opts, or blames a key if the client would refuse them.
func (c client) checked(name string, opts ...kgo.Opt) []kgo.Opt {
	if err := kgo.ValidateOpts(opts...); err != nil {
		c.Errorf(c.prefix+name, "out of range: %v", err)
		return nil
	}
	return opts
}

// brokerFrameLimit is the default size of the largest request and response.
const brokerFrameLimit = 100 << 20

// connection also returns the request timeout, if it is valid, which a producer passes on to the broker.
func (c client) connection() ([]kgo.Opt, time.Duration) {
	id := c.String(c.prefix+"client.id", "millrace", "The client's name in the brokers' logs and quotas.")
	request := c.millis("request.timeout.ms", "10s", "How long to wait for a broker's answer, beyond the time that the request gives it.")
	dial := c.millis("socket.connection.setup.timeout.ms", "10s", "How long to wait for a connection.")
	idle := conf.Typed(c.Options, conf.Option{
		Key: c.prefix + "connections.max.idle.ms", Type: "duration, or milliseconds", Default: "9m",
		Meaning: "How long to keep an unused connection; 15m at most, which -1 means too.",
	}, parseIdle)
	age := c.millis("metadata.max.age.ms", "5m", "How often to look for new topics and partitions; at least every hour.")
	first := c.millis("retry.backoff.ms", "100", "The pause before a request is repeated. It doubles each time.")
	longest := c.millis("retry.backoff.max.ms", "1s", "The longest such pause.")
	c.ignored("Reconnecting follows retry.backoff.ms.", "reconnect.backoff.ms", "reconnect.backoff.max.ms")
	c.ignored("The kernel sizes socket buffers.", "send.buffer.bytes", "receive.buffer.bytes")

	timeout := c.checked("request.timeout.ms", kgo.RequestTimeoutOverhead(request))
	if timeout == nil {
		request = time.Second
	}
	return slices.Concat(
		c.security(),
		timeout,
		c.checked("client.id", kgo.ClientID(id)),
		c.checked("connections.max.idle.ms", kgo.ConnIdleTimeout(idle)),
		c.checked("metadata.max.age.ms", kgo.MetadataMaxAge(min(age, time.Hour)), kgo.MetadataMinAge(min(age, time.Second))),
		[]kgo.Opt{kgo.DialTimeout(dial), kgo.RetryBackoffFn(backoff(first, longest)), kgo.DisableClientMetrics()},
	), request
}

func parseIdle(text string) (time.Duration, error) {
	const longest = 15 * time.Minute // that the client takes
	if text == "-1" {                // Java's "for ever"
		return longest, nil
	}
	d, err := conf.ParseDuration(text, time.Millisecond)
	return min(d, longest), err
}

func backoff(first, longest time.Duration) func(failures int) time.Duration {
	return func(failures int) time.Duration {
		pause := max(first, time.Millisecond)
		for ; failures > 1 && pause < longest; failures-- {
			pause *= 2
		}
		return min(pause, max(first, longest))
	}
}

// ProducerSettings are Settings, and what the caller turns into options itself.
type ProducerSettings struct {
	Settings
	Acks               int // -1 for all replicas, 0 or 1
	TransactionTimeout time.Duration
	MaxBatch           int32
}

// Producer reads kafka.producer.*.
func Producer(o *conf.Options) ProducerSettings {
	c := client{o, producerPrefix}
	connection, requestTimeout := c.connection()

	const acksType = "all, -1, 0, 1"
	acks := conf.Typed(o, conf.Option{
		Key: c.prefix + "acks", Type: acksType, Default: "all",
		Meaning: "How many replicas must have a record before it counts as sent.",
	}, parseAcks)
	oldAcks := conf.Typed(o, conf.Option{Key: "requiredAcks", Type: acksType, Meaning: "The old name of " + c.prefix + "acks."}, parseAcks)
	if o.IsSet("requiredAcks") && !o.IsSet(c.prefix+"acks") {
		acks = oldAcks
	}
	transaction := c.millis("transaction.timeout.ms", "1m", "How long the broker leaves a transaction open, and its readers waiting.")
	if transaction < time.Millisecond || transaction > 24*time.Hour {
		o.Errorf(c.prefix+"transaction.timeout.ms", "out of range: expected from 1ms to 24h")
	}
	codec := map[string]kgo.CompressionCodec{
		"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
		"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	}[o.Choice(c.prefix+"compression.type", "How batches are compressed.", "none", "gzip", "snappy", "lz4", "zstd")]
	linger := c.millis("linger.ms", "5", "How long a batch waits for more records.")
	size := c.size("max.request.size", "1000012", "The largest batch before compression, and so the largest record. Keep it within the topic's max.message.bytes.")

	c.ignored("Keys and values are sent as bytes.", "key.serializer", "value.serializer")
	c.ignored("A batch grows up to max.request.size.", "batch.size")
	c.ignored("Events wait in the channel, and are sent until Kafka has them.", "retries", "delivery.timeout.ms", "buffer.memory", "max.block.ms")
	c.ignored("The delivery guarantee decides this.", "enable.idempotence", "max.in.flight.requests.per.connection")

	role := slices.Concat(
		[]kgo.Opt{kgo.ProducerBatchCompression(codec), kgo.ProduceRequestTimeout(requestTimeout)},
		c.checked("linger.ms", kgo.ProducerLinger(linger)),
		c.checked("max.request.size", kgo.ProducerBatchMaxBytes(size), kgo.BrokerMaxWriteBytes(max(size, brokerFrameLimit))),
	)
	return ProducerSettings{Settings{connection, role}, acks, transaction, size}
}

func parseAcks(text string) (int, error) {
	switch strings.ToLower(text) {
	case "all", "-1":
		return -1, nil
	case "0", "1":
		return strconv.Atoi(text)
	}
	return -1, errors.New("expected all, -1, 0 or 1")
}

// ConsumerSettings are Settings, and what the caller turns into options itself.
type ConsumerSettings struct {
	Settings
	Group  string
	Latest bool // a group with no offset starts at the end
}

// concurrentFetches bounds memory however many brokers there are. Each fetch is held decompressed.
const concurrentFetches = 3

// Consumer reads kafka.consumer.*.
func Consumer(o *conf.Options) ConsumerSettings {
	c := client{o, consumerPrefix}
	connection, _ := c.connection()

	group := o.String(c.prefix+"group.id", "flume", "The consumer group. Its members share the partitions.")
	if old := o.String("groupId", "", "The old name of "+c.prefix+"group.id."); !o.IsSet(c.prefix + "group.id") {
		group = cmp.Or(old, group)
	}
	latest := o.Choice(c.prefix+"auto.offset.reset", "Where a group with no offset starts.", "earliest", "latest") == "latest"
	if smallest := o.Bool("readSmallestOffset", true, "The old form of "+c.prefix+"auto.offset.reset: false is latest."); !o.IsSet(c.prefix + "auto.offset.reset") {
		latest = !smallest
	}
	isolation := kgo.ReadCommitted()
	if o.Choice(c.prefix+"isolation.level", "Whether records of open and aborted transactions are read.", "read_committed", "read_uncommitted") != "read_committed" {
		isolation = kgo.ReadUncommitted()
	}
	session := c.millis("session.timeout.ms", "45s", "How long a silent member keeps its partitions.")
	heartbeat := c.millis("heartbeat.interval.ms", "", "How often a member reports. The default is 3s, or a third of the session timeout if that is less.")
	rebalance := c.millis("max.poll.interval.ms", "5m", "How long a rebalance waits for a member to give up its partitions.")
	wait := c.millis("fetch.max.wait.ms", "500", "How long a broker waits for fetch.min.bytes.")
	least := c.size("fetch.min.bytes", "1", "How much a broker gathers before it answers.")
	most := c.size("fetch.max.bytes", "512KiB", "The most to fetch from a broker at once, as compressed. A larger batch still comes whole. Memory grows with it.")
	each := c.size("max.partition.fetch.bytes", "1MiB", "The same for each partition.")
	rack := o.String(c.prefix+"client.rack", "", "This host's rack, so that it may read from a replica nearby.")
	instance := o.String(c.prefix+"group.instance.id", "", "A lasting name for this member, unique in the group. A quick restart then causes no rebalance.")

	c.ignored("Keys and values are read as bytes.", "key.deserializer", "value.deserializer")
	c.ignored("An offset is committed only when its events are safe.", "enable.auto.commit", "auto.commit.interval.ms")
	c.ignored("Fetches are limited in bytes, by fetch.max.bytes.", "max.poll.records")

	role := slices.Concat(
		[]kgo.Opt{
			kgo.FetchIsolationLevel(isolation), kgo.MaxConcurrentFetches(concurrentFetches),
			kgo.FetchMinBytes(least), kgo.FetchMaxBytes(most), kgo.FetchMaxPartitionBytes(each),
			kgo.BrokerMaxReadBytes(min(most+brokerFrameLimit, 1<<30)),
		},
		c.checked("session.timeout.ms", kgo.SessionTimeout(session), kgo.HeartbeatInterval(cmp.Or(heartbeat, min(3*time.Second, session/3)))),
		c.checked("max.poll.interval.ms", kgo.RebalanceTimeout(rebalance)),
		c.checked("fetch.max.wait.ms", kgo.FetchMaxWait(max(wait, 10*time.Millisecond))),
		c.checked("client.rack", kgo.Rack(rack)),
	)
	if instance != "" {
		role = append(role, c.checked("group.instance.id", kgo.InstanceID(instance))...)
	}
	return ConsumerSettings{Settings{connection, role}, group, latest}
}
