//go:build testbed

package network

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hamba/avro/v2/ocf"

	"millrace/testbed/bed"
	"millrace/testbed/rig"
)

// Each lane runs from one millrace through Flume to another.
func TestAvroRPCThroughFlume(t *testing.T) {
	t.Parallel()
	flume := bed.ApacheFlume(t)
	keystore, truststore, _ := keytool(t, "JKS")
	deflate := []string{"compression-type = deflate"}
	secure := map[string][]string{
		"sources": {"ssl = true", "keystore = " + keystore, "keystore-password = " + password},
		"sinks":   {"ssl = true", "truststore = " + truststore, "truststore-password = " + password},
	}
	lanes := []string{"plain", "deflate", "tls", "both"}
	ends := func(kind, lane string, more ...string) []string {
		return slices.Concat(more, []string{"type = avro"}, map[string][]string{"deflate": deflate, "tls": secure[kind], "both": slices.Concat(deflate, secure[kind])}[lane])
	}
	names := " = " + strings.Join(lanes, " ") + "\n"
	farConfig, flumeConfig := rig.MainJob+"a1.sources"+names, "a1.sources"+names+"a1.channels"+names+"a1.sinks"+names
	for _, lane := range lanes {
		farConfig += rig.Keys("sources."+lane, ends("sources", lane, loopback, anyPort, "channels = c1")...)
	}
	far := rig.New(t).Configure(farConfig)
	d := far.Start()
	ports := map[string]int{}
	for _, lane := range lanes {
		_, farPort, _ := net.SplitHostPort(addressOf(d, lane))
		ports[lane] = flume.Port()
		flumeConfig += rig.Keys("sources."+lane, ends("sources", lane, loopback, fmt.Sprint("port = ", ports[lane]), "channels = "+lane)...) +
			rig.Keys("channels."+lane, "type = memory", "capacity = 1000", "keep-alive = 1") +
			rig.Keys("sinks."+lane, ends("sinks", lane, "hostname = 127.0.0.1", "port = "+farPort, "channel = "+lane)...)
	}
	agent := flume.Start(flumeConfig)
	var books []*rig.Book
	total := 0
	for _, lane := range lanes {
		agent.AwaitPort(ports[lane])
		near := rig.New(t).Configure(rig.MainJob, avroSink(fmt.Sprint(":", ports[lane])), rig.Keys("sinks.k1", ends("sinks", lane)...))
		near.Log("app.log", 2000)
		near.Append("app.log", near.Expect("2024-03-06", fmt.Sprintf(`{"ts":%d,"%s":"%s"}`, rig.Midnight, lane, strings.Repeat("x", 300_000))))
		near.Once()
		books, total = append(books, &near.Book), total+near.Count()
	}
	d.AwaitStaged(total)
	d.Stop()
	far.Check(far.Out, books...)
}

func TestSameEventsAsFlume(t *testing.T) {
	t.Parallel()
	flume := bed.ApacheFlume(t)
	stamp := time.Now().UTC().Format(time.Stamp)
	// In this order, since Flume's syslogtcp carries a message's version over to the next.
	syslog := "no priority\n<13>free text\n<13>" + stamp + " web-1 app[7]: 商品 hi\n" +
		"<165>1 2024-03-05T23:59:59+08:00 db.example.org app 7 ID [a@1 b=\"c\"] hi\n<0>1 2024-03-05T15:59:59Z h x\n"
	var avroFile bytes.Buffer
	encoder, err := ocf.NewEncoder(`{"type":"record","name":"R","namespace":"shop","doc":"d","fields":[{"name":"n","type":["null",{"type":"enum","name":"E","symbols":["A"]}]}]}`, &avroFile, ocf.WithCodec(ocf.Deflate))
	rig.Must(t, err)
	_, err = encoder.Write([]byte{2, 0})
	rig.Must(t, err)
	rig.Must(t, encoder.Close())

	const host = "host = 127.0.0.1"
	cases := []struct {
		how, input string
		events     int
		keys       []string
	}{
		{"tcp", "a\r\n\n商品\n", 3, []string{"type = netcat", loopback}},
		{"tcp", "\xC9\xCC\n", 1, []string{"type = netcat", loopback, "encoding = GBK"}},
		{"udp", "a\r\n", 1, []string{"type = netcatudp", loopback, "remoteAddress = from"}},
		{"tcp", syslog, 5, []string{"type = syslogtcp", host, "clientIPHeader = ip"}},
		{"tcp", syslog, 5, []string{"type = syslogtcp", host, "keepFields = priority version timestamp hostname"}},
		{"tcp", "<13>2024_03_05 @h hi\n", 1, []string{"type = syslogtcp", host, "format.regex = <([0-9]+)>()([^ ]+) @([^ ]+) (.*)", "format.search = _", "format.replace = -", "format.dateFormat = yyyy-MM-dd"}},
		{"udp", "<13>" + stamp + " h app: hi", 1, []string{"type = syslogudp", host, "keepFields = all"}},
		{"tcp", syslog + "<1>1 2024-03-05T23:59:59.123456-03:30 - x\n", 6, []string{"type = multiport_syslogtcp", host, "keepFields = hostname", "clientIPHeader = ip"}},
		{"http", `[{"headers":{"a":"b","n":1.50,"timestamp":"5"},"body":"\u5546\n"},{body:'lenient',headers:{}}]`, 2, []string{"type = http", loopback}},
		{"http", "\x00blob", 1, []string{"type = http", loopback, "handler = org.apache.flume.source.http.BLOBHandler", "handler.mandatoryParameters = q"}},
		{"http", "\x00blob", 1, []string{"type = http", loopback, "handler = org.apache.flume.sink.solr.morphline.BlobHandler"}},
		{"file", "a\n\n商品\nlast", 4, []string{"type = spooldir", "basenameHeader = true"}},
		{"file", "\xC9\xCC\xC6\xB7abc\n", 2, []string{"type = spooldir", "inputCharset = GBK", "deserializer.outputCharset = GBK", "deserializer.maxLineLength = 3"}},
		{"file", "a\n\xFF", 1, []string{"type = spooldir", "deserializer = org.apache.flume.sink.solr.morphline.BlobDeserializer$Builder"}},
		{"file", avroFile.String(), 1, []string{"type = spooldir", "deserializer = AVRO"}},
		{"", "", 4, []string{"type = exec", `command = printf a\\r\\nb\\rc\\nlast`}},
		{"", "", 3, []string{"type = seq", "totalEvents = 3"}},
	}
	collect := func(start func(config string) (awaitPort func(int))) []string {
		var top topology
		ports, total := make([]int, len(cases)), 0
		for i, c := range cases {
			var where []string
			switch c.how {
			case "file":
				dir := t.TempDir()
				rig.Write(t, dir+"/input", c.input)
				rig.Must(t, os.Chtimes(dir+"/input", time.Time{}, time.Now().Add(-time.Hour)))
				where = []string{"spoolDir = " + dir}
			case "tcp", "udp", "http":
				ports[i] = flume.Port()
				where = []string{fmt.Sprint("port = ", ports[i]), fmt.Sprint("ports = ", ports[i])}
			}
			top.source(fmt.Sprint("r", i), append(where, c.keys...)...)
			total += c.events
		}
		out := newCollector(t)
		awaitPort := start(top.to(out))
		for i, c := range cases {
			address := fmt.Sprint("127.0.0.1:", ports[i])
			switch c.how {
			case "tcp":
				awaitPort(ports[i])
				say(t, dial(t, c.how, address), c.input)
			case "udp":
				rig.Eventually(t, "a UDP socket", func() bool { return run(t, "", "ss", "-Hlun", "src", address) != "" })
				say(t, dial(t, c.how, address), c.input)
			case "http":
				awaitPort(ports[i])
				response, err := http.Post("http://"+address+"/?q=1", "application/json", strings.NewReader(c.input))
				rig.Must(t, err)
				rig.Must(t, response.Body.Close())
			}
		}
		return strings.Split(regexp.MustCompile(`(from:/127.0.0.1):\d+`).ReplaceAllString(fmt.Sprintf("%q", out.await(total)), "$1"), `" "`)
	}
	ours := collect(func(config string) func(int) {
		h := rig.New(t).Configure(config)
		h.Env = []string{"TZ=Asia/Shanghai"}
		h.Start()
		return func(int) {}
	})
	theirs := collect(func(config string) func(int) { return flume.Start(config, "-Duser.timezone=Asia/Shanghai").AwaitPort })
	if !slices.Equal(ours, theirs) {
		t.Errorf("millrace:\n%s\n\nFlume:\n%s", strings.Join(ours, "\n"), strings.Join(theirs, "\n"))
	}
}

// Flume, then millrace, then Flume again each stop partway through one file, because a channel with no sink is full.
func TestSpoolHandOver(t *testing.T) {
	t.Parallel()
	flume, h := bed.ApacheFlume(t), rig.New(t)
	var text strings.Builder
	const count = 3000
	for i := range count {
		fmt.Fprintf(&text, "%04d%s\n", i, strings.Repeat(" ", 1500))
	}
	h.Append("app.log", text.String())
	rig.Must(t, os.Chtimes(h.Path("app.log"), time.Time{}, time.Now().Add(-time.Hour)))
	var top topology
	top.source("r1", "type = spooldir", "spoolDir = "+h.In)
	out := newCollector(t)
	config, noSink := top.to(out), "a1.sinks =\n"

	first := flume.Start(config + noSink + rig.Keys("channels.c1", "capacity = 200"))
	first.AwaitLog("The channel is full")
	first.Stop()

	stored := rig.Keys("channels.c1", "type = file", "capacity = 1")
	d := h.Configure(config, noSink, stored).Start()
	d.AwaitLog("msg=paused")
	d.Stop()
	h.Configure(config, "a1.sources =", stored).Once()
	byMillrace := len(out.await(1))

	flume.Start(config)
	for i, got := range out.await(count - 200) {
		if want := fmt.Sprintf("map[] %04d ", 200+i); !strings.HasPrefix(got, want) || byMillrace >= count-200 {
			t.Fatalf("got %.12q, want %q; millrace read %d lines", got, want, byMillrace)
		}
	}
}
