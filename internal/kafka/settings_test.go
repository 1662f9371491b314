package kafka

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"millrace/component"
	"millrace/conf"
	"millrace/internal/keystore/keystoretest"
	"millrace/testbed/rig"
)

// readSettings is what a channel, which has both roles, makes of its keys.
type readSettings struct {
	file     *conf.File
	options  *conf.Options
	brokers  []string
	producer ProducerSettings
	consumer ConsumerSettings
}

func readKeys(keys map[string]string) readSettings {
	values := map[string]string{}
	for key, value := range keys {
		values["a1.channels.c1."+key] = value
	}
	file := conf.FromValues("test.conf", values)
	o := file.Under("a1.channels.c1")
	r := readSettings{file, o, Brokers(o), Producer(o), Consumer(o)}
	file.WarnUnused("a1")
	return r
}

// readLines takes KEY=VALUE, where p. and c. are short for kafka.producer. and kafka.consumer.
func readLines(lines ...string) readSettings {
	keys := map[string]string{serversKey: "127.0.0.1:9092"}
	for _, line := range lines {
		key, value, _ := strings.Cut(line, "=")
		if role, name, _ := strings.Cut(key, "."); len(role) == 1 {
			key = map[string]string{"p": producerPrefix, "c": consumerPrefix}[role] + name
		}
		keys[key] = value
	}
	return readKeys(keys)
}

func soundSettings(t *testing.T, lines ...string) readSettings {
	t.Helper()
	r := readLines(lines...)
	if problems := r.file.Problems.AtLeast(conf.Warning); len(problems) > 0 {
		t.Fatal(problems)
	}
	return r
}

func unconnected(t *testing.T, s Settings, more ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(slices.Concat(s.Connection, s.Role, more)...)
	rig.Must(t, err)
	t.Cleanup(client.Close)
	return client
}

func TestOldSpellings(t *testing.T) {
	check := func(want string, lines ...string) {
		t.Helper()
		r := soundSettings(t, lines...)
		if got := fmt.Sprintf("%v %d %s %t", r.brokers, r.producer.Acks, r.consumer.Group, r.consumer.Latest); got != want {
			t.Errorf("%q: got %s, want %s", lines, got, want)
		}
	}
	old := []string{serversKey + "=", "brokerList=old:1", "requiredAcks=1", "groupId=old", "readSmallestOffset=false", "zookeeperConnect=zk:2181"}
	check("[127.0.0.1:9092] -1 flume false")
	check("[old:1] 1 old true", old...)
	check("[a:1 [::1]:2] -1 flume false", append(old, serversKey+"=SSL://a:1, [::1]:2", "p.acks=ALL", "c.group.id=flume", "c.auto.offset.reset=earliest")...)
	check("[127.0.0.1:9092] 0 flume true", "p.acks=0", "c.auto.offset.reset=latest")
}

func TestKeysReachTheClient(t *testing.T) {
	check := func(line string, option, want any) {
		t.Helper()
		r := soundSettings(t, line)
		s := map[byte]Settings{'p': r.producer.Settings, 'c': r.consumer.Settings}[line[0]]
		if got := unconnected(t, s).OptValue(option); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s: got %v, want %v", line, got, want)
		}
	}
	check("p.client.id=shop", kgo.ClientID, "shop")
	check("p.request.timeout.ms=30000", kgo.RequestTimeoutOverhead, "30s")
	check("p.request.timeout.ms=30000", kgo.ProduceRequestTimeout, "30s")
	check("p.socket.connection.setup.timeout.ms=2000", kgo.DialTimeout, "2s")
	check("p.connections.max.idle.ms=86400000", kgo.ConnIdleTimeout, "15m0s")
	check("c.connections.max.idle.ms=-1", kgo.ConnIdleTimeout, "15m0s")
	check("p.linger.ms=0", kgo.ProducerLinger, "0s")
	check("p.max.request.size=2147483647", kgo.ProducerBatchMaxBytes, 1<<30)
	check("p.compression.type=zstd", kgo.ProducerBatchCompression, []kgo.CompressionCodec{kgo.ZstdCompression()})
	check("c.metadata.max.age.ms=500", kgo.MetadataMaxAge, "500ms")
	check("c.isolation.level=", kgo.FetchIsolationLevel, 1)
	check("c.isolation.level=read_uncommitted", kgo.FetchIsolationLevel, 0)
	check("c.session.timeout.ms=1500", kgo.SessionTimeout, "1.5s")
	check("c.session.timeout.ms=1500", kgo.HeartbeatInterval, "500ms")
	check("c.heartbeat.interval.ms=200", kgo.HeartbeatInterval, "200ms")
	check("c.max.poll.interval.ms=2147483647", kgo.RebalanceTimeout, 2147483647*time.Millisecond)
	check("c.fetch.max.wait.ms=50", kgo.FetchMaxWait, "50ms")
	check("c.fetch.min.bytes=7", kgo.FetchMinBytes, 7)
	check("c.fetch.max.bytes=2147483647", kgo.FetchMaxBytes, 1<<30)
	check("c.max.partition.fetch.bytes=4096", kgo.FetchMaxPartitionBytes, 4096)
	check("c.client.rack=east", kgo.Rack, "east")
	check("c.group.instance.id=one", kgo.InstanceID, "one")
}

func TestBackoffDoublesUpToItsLimit(t *testing.T) {
	pause := backoff(100*time.Millisecond, time.Second)
	if got := fmt.Sprint(pause(0), pause(1), pause(2), pause(4), pause(5), pause(1<<30)); got != "100ms 100ms 200ms 800ms 1s 1s" {
		t.Error(got)
	}
}

func TestProblems(t *testing.T) {
	const (
		secret = "hunter2"
		ssl    = "p.security.protocol=SSL"
		login  = "p.security.protocol=SASL_SSL"
		plain  = "p.sasl.mechanism=PLAIN"
		jaas   = "p.sasl.jaas.config="
		kafka  = "p.sasl.kerberos.service.name=kafka"
	)
	check := func(severity conf.Severity, want string, lines ...string) {
		t.Helper()
		r := readLines(lines...)
		problems := r.file.Problems.AtLeast(min(severity, conf.Warning))
		if len(problems) != 1 || problems[0].Severity != severity || !strings.Contains(problems.Error(), want) {
			t.Errorf("%q: got %q, want one %v with %q", lines, problems.Error(), severity, want)
		}
		if shown := fmt.Sprint(problems, r.options.PublicValues()); strings.Contains(shown, secret) {
			t.Errorf("%q: a secret shows in %s", lines, shown)
		}
	}
	check(conf.Error, serversKey+": missing", serversKey+"=")
	check(conf.Error, "add a1.channels.c1."+serversKey, serversKey+"=", "zookeeperConnect=zk:2181")
	check(conf.Error, "HOST:PORT", serversKey+"=kafka1")
	check(conf.Error, "expected all", "p.acks=2")
	check(conf.Error, "linger.ms: out of range", "p.linger.ms=2h")
	check(conf.Error, "request.timeout.ms: out of range", "p.request.timeout.ms=1")
	check(conf.Error, "heartbeat", "c.session.timeout.ms=1000", "c.heartbeat.interval.ms=2000")
	check(conf.Warning, "unknown key", "p.interceptor.classes=a.B")
	check(conf.Note, "has no effect", "c.enable.auto.commit=true")

	check(conf.Error, "expected one of PLAINTEXT", "p.security.protocol=TLS")
	check(conf.Error, "did you mean kafka.producer.security.protocol", "p.securty.protocol=SSL")
	check(conf.Error, "write kafka.producer.security.protocol", "kafka.security.protocol=SSL")
	check(conf.Error, "unsupported security setting", "c.sasl.oauthbearer.client.secret="+secret)
	check(conf.Error, "no effect with PLAINTEXT", "c.ssl.keystore.password="+secret)
	check(conf.Error, "no effect with SSL", ssl, plain)

	check(conf.Error, "no such file", ssl, "p.ssl.truststore.location="+t.TempDir()+"/absent", "p.ssl.truststore.password="+secret)
	check(conf.Error, "without kafka.producer.ssl.keystore.location", ssl, "p.ssl.key.password="+secret)
	check(conf.Error, "without kafka.producer.ssl.keystore.certificate.chain", ssl, "p.ssl.keystore.key="+secret)
	check(conf.Error, "no private key", ssl, "p.ssl.keystore.key="+secret, "p.ssl.keystore.certificate.chain=x")
	check(conf.Error, "no usable certificate", ssl, "p.ssl.truststore.certificates=x")
	check(conf.Error, "nothing safe", ssl, "p.ssl.enabled.protocols=TLSv1,TLSv1.1")
	check(conf.Error, "nothing safe", ssl, "p.ssl.cipher.suites=TLS_RSA_WITH_RC4_128_SHA")

	check(conf.Error, "sasl.jaas.config: missing", login, plain)
	check(conf.Error, "not closed", login, plain, jaas+`a.PlainLoginModule required username="u" password="`+secret+`;`)
	check(conf.Error, "semicolon", login, plain, jaas+`a.PlainLoginModule required username="u" password="`+secret+`"`)
	check(conf.Error, "option 3", login, plain, jaas+`a.PlainLoginModule required username=u password=my `+secret+`;`)
	check(conf.Error, "unsupported option", login, plain, jaas+`a.PlainLoginModule required username=u password=my `+secret+`=x;`)
	check(conf.Error, "expected both", login, plain, jaas+`a.PlainLoginModule required password=`+secret+`;`)
	check(conf.Error, "GSSAPI needs a Krb5LoginModule", login, jaas+`a.PlainLoginModule required username=u password=`+secret+`;`)
	check(conf.Error, "add kafka.producer.sasl.kerberos.service.name", login, jaas+`a.Krb5LoginModule required useTicketCache=true;`)
	check(conf.Error, "differs", login, kafka, jaas+`a.Krb5LoginModule required useTicketCache=true serviceName=other;`)
	check(conf.Error, "needs both", login, kafka, jaas+`a.Krb5LoginModule required useKeyTab=true;`)
}

func TestTLSSettings(t *testing.T) {
	config := func(lines ...string) *tls.Config {
		t.Helper()
		r := soundSettings(t, append(lines, "c.security.protocol=ssl")...)
		return unconnected(t, r.consumer.Settings).OptValue(kgo.DialTLSConfig).(*tls.Config)
	}
	versions := func(line, want string) {
		t.Helper()
		c := config(line)
		if got := tls.VersionName(c.MinVersion) + " to " + tls.VersionName(c.MaxVersion); got != want || c.InsecureSkipVerify {
			t.Errorf("%s: got %s, want %s, verified", line, got, want)
		}
	}
	versions("c.ssl.enabled.protocols=TLSv1,TLSv1.2,TLSv1.3", "TLS 1.2 to TLS 1.3")
	versions("c.ssl.enabled.protocols=TLSv1.3", "TLS 1.3 to TLS 1.3")
	versions("c.ssl.protocol=TLSv1.2", "TLS 1.2 to TLS 1.2")
	versions("c.ssl.cipher.suites=TLS_AES_256_GCM_SHA384", "TLS 1.3 to TLS 1.3")

	id := keystoretest.New(t)
	text, err := os.ReadFile(id.PEM)
	rig.Must(t, err)
	for _, lineBreak := range []string{"", " ", "\n"} {
		pem := strings.ReplaceAll(string(text), "\n", lineBreak)
		key := strings.Index(pem, "-----BEGIN PRIVATE")
		c := config("c.ssl.truststore.certificates="+pem[:key], "c.ssl.keystore.certificate.chain="+pem[:key], "c.ssl.keystore.key="+pem[key:])
		offered, _ := c.GetClientCertificate(nil)
		_, err := offered.Leaf.Verify(x509.VerifyOptions{Roots: c.RootCAs})
		if err != nil || !offered.Leaf.Equal(id.Certificate) {
			t.Errorf("inline PEM with lines joined by %q: %v", lineBreak, err)
		}
	}
}

func TestExplain(t *testing.T) {
	for _, same := range []error{nil, errors.New("other"), kerr.MessageTooLarge, component.WithRemedy(kerr.GroupAuthorizationFailed, "known")} {
		if got := Explain(same); !reflect.DeepEqual(got, same) {
			t.Errorf("%v became %v", same, got)
		}
	}
	for cause, advice := range map[error]string{
		kerr.TransactionalIDAuthorizationFailed:               "delivery = at-least-once",
		&net.OpError{Op: "dial", Err: os.ErrDeadlineExceeded}: serversKey,
	} {
		if err := Explain(fmt.Errorf("send: %w", cause)); !errors.Is(err, cause) || !strings.Contains(component.Remedy(err), advice) {
			t.Errorf("got %v, want advice on %s", err, advice)
		}
	}
}
