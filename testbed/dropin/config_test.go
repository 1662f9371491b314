package dropin

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"millrace/testbed/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const (
	source, channel, sink = "a1.sources.r1.", "a1.channels.c1.", "a1.sinks.k1."
	secret                = "hunter2"

	kafkaSource  = source + "type = org.apache.flume.source.kafka.KafkaSource\n" + source + "kafka.topics = a, b\n" + source + "kafka.bootstrap.servers = 127.0.0.1:1\n"
	kafkaSink    = sink + "type = org.apache.flume.sink.kafka.KafkaSink\n" + sink + "kafka.bootstrap.servers = 127.0.0.1:1\n"
	kafkaChannel = channel + "type = org.apache.flume.channel.kafka.KafkaChannel\n" + channel + "kafka.bootstrap.servers = 127.0.0.1:1\n"
)

// outcome runs a command, and checks whether it succeeds, what it says, and that it keeps the secret.
func outcome(t *testing.T, h *rig.Host, args []string, ok bool, wanted ...string) {
	t.Helper()
	out, err := h.Run(args...)
	if ok != (err == nil) || strings.Contains(out, secret) {
		t.Errorf("%q: %v\n%s", args, err, out)
	}
	rig.Contains(t, out, wanted...)
}

// accepted checks the main job with more lines.
func accepted(t *testing.T, lines string, wanted ...string) {
	t.Helper()
	h := rig.New(t).Configure(rig.MainJob, lines)
	outcome(t, h, []string{"check", "-f", h.Config}, true, wanted...)
}

// refused is accepted for lines that must be an error.
func refused(t *testing.T, lines string, wanted ...string) {
	t.Helper()
	h := rig.New(t).Configure(rig.MainJob, lines)
	outcome(t, h, []string{"check", "-f", h.Config}, false, wanted...)
}

func TestC1UntidyFiles(t *testing.T) {
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(rig.MainJob) }
	for name, text := range map[string]string{
		"Chinese comments":    replace("\n", "\n# 配置\n"),
		"GBK comments":        replace("\n", "\n# \xc5\xe4\xd6\xc3\xd5\x5c\n"), // the last byte is a backslash
		"BOM":                 "\xef\xbb\xbf" + strings.TrimSpace(rig.MainJob),
		"blanks and CRLF":     replace("\n", "  \r\n", " = ", "\t= "),
		"a key twice":         sink + "hdfs.timeZone = UTC" + rig.MainJob,
		"case and stray line": replace("memory", "FILE") + source + "fileHeader = TRUE\n[root@host flume]# bin/flume-ng agent",
		"spoolDir":            replace("TAILDIR", "spoolDir") + source + "spoolDir = @IN@",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := rig.New(t).Configure(text)
			h.Log("app.log", 20)
			h.Once()
			h.Check(h.Out)
		})
	}
	accepted(t, kafkaSource, "is OK")
}

func TestC2MisspeltKeys(t *testing.T) {
	accepted(t, channel+"keepAlive = 6", "agent.conf:19: warning", "did you mean "+channel+"keep-alive?")
	accepted(t, channel+"type = file\n"+channel+"datadirs = /x", "did you mean "+channel+"dataDirs?")
	accepted(t, kafkaSource+source+"kafka.group.id = g", "ignored; did you mean "+source+"kafka.consumer.group.id?")
	accepted(t, sink+"batchSize = 5", "did you mean "+sink+"hdfs.batchSize?")
}

func TestC3OldKafkaKeys(t *testing.T) {
	old := source + "type = org.apache.flume.source.kafka.KafkaSource\n" + source + "topic = t\n" + source + "groupId = g\n"
	accepted(t, old+source+"brokerList = 127.0.0.1:1", "is OK")
	refused(t, old+source+"zookeeperConnect = 127.0.0.1:1", "add "+source+"kafka.bootstrap.servers")
}

func TestC4JavaClasses(t *testing.T) {
	const when = source + "interceptors.when."
	refused(t, when+"type = com.example.TimeStampInterceptor$Builder", when+"type = etl", when+"type = event_time", when+"type = json_headers", when+"type = expr")
	refused(t, sink+"type = com.example.ArchiveSink", "cannot run a Java class", "avro sink and source")
}

func TestC5BackslashAndComment(t *testing.T) {
	accepted(t, source+`filegroups.f1 = @IN@/app\.log`, `warning`, `write \\. to keep it`)
	refused(t, sink+"hdfs.rollSize = 0 # never", "a # after a value is part of the value")
}

func TestC6Wiring(t *testing.T) {
	h := rig.New(t).Configure(rig.MainJob, source+"batchSize = 1000", channel+"transactionCapacity = 10", "a1.sinks.k9.type = logger")
	h.Log("app.log", 2000)
	rig.Contains(t, h.Once(), "a1.sinks.k9.type: ignored, because a1.sinks does not list")
	h.Check(h.Out)

	h = rig.New(t).Configure(rig.MainJob, source+"channels = c1 c2")
	h.Log("app.log", 5)
	outcome(t, h, []string{"agent", "-f", h.Config, "--state-dir", h.State, "--once"}, false, `there is no channel "c2"`)
	if _, err := os.Stat(h.Out); err == nil {
		t.Error("half an agent ran")
	}
}

func TestC7PasswordsInProblems(t *testing.T) {
	refused(t, sink+"hdfs.path = s3a://key:"+secret+"/x@bucket/%Y", "hdfs.path")
	refused(t, sink+"hdfs.path = ftp://key:"+secret+"@127.0.0.1/%Y", "hdfs.path")
	refused(t, kafkaSink+sink+"kafka.bootstrap.servers = SASL_SSL://me:"+secret+"@broker", "expected HOST:PORT")
	refused(t, sink+"hdfs.rollCount = 1\\\n"+sink+"truststore-password = "+secret, "expected a whole number")
	refused(t, kafkaSink+sink+"kafka.producer.security.protocol = SASL_SSL\n"+sink+`kafka.producer.sasl.jaas.config = X required password=`+secret+`";`, "not closed")
	accepted(t, sink+"pasword = "+secret+"\n"+secret, "unknown key")
}

func TestC7PasswordsOfARunningAgent(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	defer server.Close()
	h := rig.New(t).Configure(rig.MainJob, sink+"type = http",
		fmt.Sprintf("%sendpoint = http://me:%s@%s/?token=%[2]s", sink, secret, server.Listener.Addr()),
		"a1.sources = r1 r2", "a1.channels = c1 c2", "a1.sinks = k1 k2", "a1.channels.c2.type = memory", "a1.sinks.k2.type = null", "a1.sinks.k2.channel = c2",
		"a1.sources.r2.type = exec", "a1.sources.r2.channels = c2", "a1.sources.r2.shell = sh -c", "a1.sources.r2.restart = true", "a1.sources.r2.restartThrottle = 100",
		"a1.sources.r2.command = echo line; false --password="+secret)
	h.Log("app.log", 5)
	d := h.Launch("--stop-timeout=100ms", "-Djavax.net.ssl.keyStorePassword="+secret, "-Ddb.password="+secret)
	d.AwaitLog("503")
	d.AwaitLog("serving metrics")
	outcome(t, h, []string{"tap", "r2", "--limit=1", "--state-dir", h.State}, true, "line")
	status, _ := h.Run("status", "--state-dir", h.State)
	asJSON, _ := h.Run("status", "--json", "--state-dir", h.State)
	probed, _ := h.Run("check", "--connect", "-f", h.Config)
	_, metrics := d.Get("/metrics")
	d.Stop()
	rig.Contains(t, asJSON, "k1")
	if all := status + asJSON + probed + metrics + d.Log(); strings.Contains(all, secret) {
		t.Errorf("the password is shown:\n%s", all)
	}
}

func TestLackingComponents(t *testing.T) {
	for line, instead := range map[string]string{
		source + "type = thrift": "type = avro", source + "type = jms": "type = kafka", source + "type = org.apache.flume.source.StressSource": "type = seq",
		source + "selector.type = load_balancing": "several sinks on one channel",
		channel + "type = jdbc":                   "type = file", sink + "type = hive": "type = hdfs", sink + "type = asynchbase": "type = kafka",
		sink + "type = org.apache.flume.sink.elasticsearch.ElasticSearchSink":                                 "type = http",
		source + "interceptors.when.type = org.apache.flume.sink.solr.morphline.MorphlineInterceptor$Builder": "regex_extractor",
	} {
		refused(t, line, "millrace has no", instead)
	}
}

func TestKafkaSecurityUnderTheWrongRole(t *testing.T) {
	const producer, consumer = "kafka.producer.security.protocol = SSL\n", "kafka.consumer.security.protocol = SSL\n"
	refused(t, kafkaSink+sink+"kafka.consumer.ssl.truststore.password = "+secret, "write kafka.producer.ssl.truststore.password")
	refused(t, kafkaSource+source+producer, "write kafka.consumer.security.protocol")
	refused(t, kafkaChannel+channel+producer, "plain text; repeat them under kafka.consumer.*")
	refused(t, kafkaChannel+channel+consumer+"a1.sinks =", "plain text; repeat them under kafka.producer.*")
	accepted(t, kafkaChannel+channel+producer+"a1.sinks =", "is OK")
	accepted(t, kafkaChannel+channel+producer+channel+consumer, "is OK")
	accepted(t, kafkaChannel+channel+producer+channel+"kafka.consumer.security.protocol = PLAINTEXT", "is OK")
}
