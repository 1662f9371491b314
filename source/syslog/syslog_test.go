package syslog

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"testing"
	"time"

	"millrace/conf"
	"millrace/event"
	"millrace/internal/keystore/keystoretest"
	"millrace/source/internal/sourcetest"
	"millrace/testbed/rig"
)

var now = time.Date(2024, 1, 5, 0, 0, 0, 0, time.UTC)

func newParser(declare func(*conf.Options) *parser, keys string) *parser {
	return declare(conf.Parse("", "a.timeZone = UTC\n"+keys).Under("a"))
}

func TestMessages(t *testing.T) {
	var p *parser
	check := func(text, want string) {
		t.Helper()
		var b event.Batch
		p.add(&b, []byte(text), nil, now)
		if got := strings.Join(sourcetest.Describe(&b), "|"); got != want {
			t.Errorf("%q:\n got %s\nwant %s", text, got, want)
		}
	}
	const user = "map[Facility:1 Severity:5"
	p = newParser(singlePortParser, "")
	check("<13>Jan  5 00:00:01 web-1 app[7]: hi\r", user+" host:web-1 priority:13 timestamp:1704412801000] app[7]: hi")
	check("<13>Dec 31 23:59:59 h last year", user+" host:h priority:13 timestamp:1704067199000] last year")
	check("<13>1 2024-01-05T08:00:00.5+08:00 h app - - - \xFF", user+" host:h priority:13 timestamp:1704412800500 version:1] app - - - \xFF")
	check("<13>1 - - no time", user+" priority:13 version:1] no time")
	check("<13>Feb 30 00:00:00 h no such day", user+" host:h priority:13] no such day")
	check("<13>Jan  5 00:00:01 app: no host", user+"] <13>Jan  5 00:00:01 app: no host")
	check("<1234>x", "map[Facility:0 Severity:0 flume.syslog.status:Invalid] <1234>x")
	check("\r", "")

	p = newParser(singlePortParser, "a.keepFields = priority version hostname\na.timeZone = GMT+8")
	check("<13>1 2024-01-05T08:00:00 h hi", user+" host:h priority:13 timestamp:1704412800000 version:1] <13>1 h hi")
	p = newParser(singlePortParser, "a.keepFields = TRUE")
	check("<13>Jan 5 00:00:00 h hi", user+" host:h priority:13 timestamp:1704412800000] <13>Jan 5 00:00:00 h hi")
	p = newParser(singlePortParser, "a.format.regex = <([0-9]+)>()([^ ]+) @([^ ]+) (.*)\na.format.search = _\na.format.replace = /\na.format.dateFormat = yyyy/MM/dd")
	check("<13>2024_01_05 @h hi", user+" host:h priority:13 timestamp:1704412800000] hi")
	check("<13>1 - h standard", user+" host:h priority:13 version:1] standard")

	p = newParser(multiportParser, "a.keepFields = timestamp")
	check("<13>Jun  1 00:00:00 ::1 hi", "map[Facility:1 Priority:13 Severity:5 host:::1 timestamp:1685577600000] Jun  1 00:00:00 hi")
	check("<13>1 - - hi", "map[Facility:1 Priority:13 Severity:5 Version:1 host:-] - hi")
	check("<13>hi", "map[flume.syslog.status:Invalid] <13>hi")
}

func TestRandomMessagesKeepTheirTime(t *testing.T) {
	random, p := rand.New(rand.NewPCG(1, 0)), newParser(singlePortParser, "")
	for range 2000 {
		at, layout := now.Add(-time.Duration(random.IntN(300*86400))*time.Second), time.Stamp
		if random.IntN(2) == 0 {
			at, layout = at.Add(time.Duration(random.IntN(1e9))).In(time.FixedZone("", 900*(random.IntN(96)-48))), "1 "
		}
		stamp := at.Format(layout)
		if layout == "1 " {
			stamp = layout + at.Format(time.RFC3339Nano)
		}
		var b event.Batch
		text := fmt.Appendf(nil, "<%d>%s host some body", random.IntN(192), stamp)
		if p.add(&b, text, nil, now); b.Events[0].Time != at.UnixMilli() || string(b.Body(&b.Events[0])) != "some body" {
			t.Fatalf("%s gave %q", text, sourcetest.Describe(&b))
		}
	}
}

func TestNoAllocationPerMessage(t *testing.T) {
	var b event.Batch
	p, old, modern := newParser(singlePortParser, "a.keepFields = hostname"), []byte("<13>Jan  5 00:00:01 h hi"), []byte("<13>1 2024-01-05T08:00:00.5+08:00 h hi")
	if n := testing.AllocsPerRun(100, func() { b.Reset(); p.add(&b, old, nil, now); p.add(&b, modern, nil, now) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzMessage(f *testing.F) {
	f.Add([]byte("<13>1 2024-01-05T08:00:00.5+08:00 h hi\n<1>Jan  5 00:00:01 h hi\nmore"))
	parsers := []*parser{newParser(singlePortParser, ""), newParser(multiportParser, "")}
	f.Fuzz(func(t *testing.T, datagram []byte) {
		for len(datagram) > 0 {
			var text []byte
			text, datagram = cutMessage(datagram)
			for _, p := range parsers {
				var b event.Batch
				p.add(&b, text, nil, now)
				if text := bytes.TrimSuffix(text, []byte("\r")); len(text) > 0 && (b.BodyBytes() == 0 || !bytes.HasSuffix(text, b.Body(&b.Events[0]))) {
					t.Errorf("%q gave %q", text, sourcetest.Describe(&b))
				}
			}
		}
	})
}

func TestMultiportWithTLS(t *testing.T) {
	id := keystoretest.New(t)
	a := sourcetest.New(t).Start("multiport_syslogtcp", "host = 127.0.0.1", "ports = 0", "portHeader = port", "clientIPHeader = ip", "eventSize = 20", "ssl = true", "keystore = "+id.PEM)
	c := tls.Client(a.Dial("tcp", ""), id.Client())
	_, err := io.WriteString(c, "\n<8>- h a message that is too long\n<8>- h last")
	rig.Must(t, err)
	rig.Must(t, c.Close())
	_, port, _ := net.SplitHostPort(a.Address())
	a.Expect("!line_too_long <8>- h a message that is too long", "map[Facility:1 Priority:8 Severity:0 host:h ip:127.0.0.1 port:"+port+"] last")
}

func TestDatagramKeepsAllItsLines(t *testing.T) {
	a := sourcetest.New(t).Start("syslogudp", "host = 127.0.0.1", "port = 0")
	a.Dial("udp", "<8>- - failed\n\tat main\n<9>- - next\n")
	a.Expect("map[Facility:1 Severity:0 priority:8] failed\n\tat main", "map[Facility:1 Severity:1 priority:9] next")
}

func TestBadKeys(t *testing.T) {
	sourcetest.Complains(t, "expected all, none", "syslogudp", "keepFields = host")
	sourcetest.Complains(t, "no effect without format.regex", "syslogudp", "format.dateFormat = yyyy-MM-dd")
	sourcetest.Complains(t, `cannot use "x"`, "multiport_syslogtcp", "ports = 1 x")
	sourcetest.Complains(t, "have UTF-8 sent", "multiport_syslogtcp", "charset.port.1 = UTF-16")
}
