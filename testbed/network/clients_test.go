//go:build testbed

package network

import (
	"net"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"millrace/testbed/rig"
)

// run runs a program to its end, and returns what it printed.
func run(t *testing.T, input string, words ...string) string {
	t.Helper()
	c := exec.Command(words[0], words[1:]...)
	c.Stdin = strings.NewReader(input)
	out, err := c.CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", words, err, out)
	}
	return string(out)
}

const password = "changeit"

// keytool makes a keystore, and a truststore with its certificate.
func keytool(t *testing.T, storeType string) (keystore, truststore, certificate string) {
	dir := t.TempDir()
	keystore, truststore, certificate = dir+"/key.jks", dir+"/trust.jks", dir+"/certificate.pem"
	common := []string{"keytool", "-J-XX:TieredStopAtLevel=1", "-storetype", storeType, "-storepass", password, "-alias", "a", "-noprompt"}
	run(t, "", append(common, "-genkeypair", "-keyalg", "RSA", "-keypass", password, "-dname", "CN=collector", "-ext", "san=ip:127.0.0.1", "-keystore", keystore)...)
	run(t, "", append(common, "-exportcert", "-rfc", "-keystore", keystore, "-file", certificate)...)
	run(t, "", append(common, "-importcert", "-keystore", truststore, "-file", certificate)...)
	return keystore, truststore, certificate
}

// topology is a configuration whose components all use the channel c1.
type topology struct{ sources, text string }

func (top *topology) source(name string, each ...string) {
	top.sources += " " + name
	top.text += rig.Keys("sources."+name, append(each, "channels = c1")...)
}

// to ends the configuration with an avro sink.
func (top *topology) to(c *collector) string {
	return "a1.sources =" + top.sources + "\na1.channels = c1\na1.sinks = k1\n" + top.text +
		rig.Keys("channels.c1", "type = memory", "capacity = 10000", "keep-alive = 1") + avroSink(c.Addr().String()) + rig.Keys("sinks.k1", "channel = c1")
}

func TestRealClients(t *testing.T) {
	t.Parallel()
	keystore, _, certificate := keytool(t, "PKCS12")
	var top topology
	top.source("web", "type = http", loopback, anyPort, "ssl = true", "keystore = "+keystore, "keystore-password = "+password)
	top.source("blob", "type = http", loopback, anyPort, "handler = org.apache.flume.source.http.BLOBHandler")
	top.source("nc", "type = netcat", loopback, anyPort)
	top.source("ncudp", "type = netcatudp", loopback, anyPort)
	top.source("tcp", "type = syslogtcp", "host = 127.0.0.1", anyPort)
	top.source("udp", "type = syslogudp", "host = 127.0.0.1", anyPort)
	top.source("multi", "type = multiport_syslogtcp", "host = 127.0.0.1", "ports = 0")
	c := newCollector(t)
	d := rig.New(t).Configure(top.to(c)).Start()
	port := func(source string) string { _, port, _ := net.SplitHostPort(addressOf(d, source)); return port }

	curl := []string{"curl", "--silent", "--show-error", "--noproxy", "*", "--cacert", certificate, "--write-out", "%{http_code}", "--data-binary", "@-"}
	large := strings.Repeat("x", 3<<20) // so that curl asks before it sends
	rig.Contains(t, run(t, `[{"headers":{"a":"b"},"body":"by curl"}]`, append(curl, "https://"+addressOf(d, "web"))...), "200")
	rig.Contains(t, run(t, `{"body":"no array"}`, append(curl, "https://"+addressOf(d, "web"))...), "send an array", "400")
	rig.Contains(t, run(t, large, append(curl, "http://"+addressOf(d, "blob")+"/?a=c")...), "200")
	rig.Contains(t, run(t, "by nc\nno newline", "nc", "-N", "127.0.0.1", port("nc")), "OK\nOK\n")
	run(t, "by nc -u\n", "nc", "-u", "-w", "1", "127.0.0.1", port("ncudp"))
	logger := []string{"logger", "--server", "127.0.0.1", "--tag", "shop", "--priority", "local0.err", "--port"}
	run(t, "", append(logger, port("tcp"), "--tcp", "--rfc5424=notq", "over tcp")...)
	run(t, "", append(logger, port("udp"), "--udp", "--rfc3164", "over udp")...)
	run(t, "", append(logger, port("multi"), "--tcp", "--rfc3164", "to multiport")...)

	got := strings.Join(c.await(8), "\n") + "\n"
	got = regexp.MustCompile(`(host|timestamp):[^ \]]+`).ReplaceAllString(strings.Replace(got, large, "LARGE", 1), "$1")
	rig.Contains(t, got, "map[a:b] by curl\n", "map[a:c] LARGE\n", "map[] by nc\n", "map[] no newline\n", "map[] by nc -u\n",
		"map[Facility:16 Severity:3 host priority:131 timestamp version:1] shop - - - over tcp\n",
		"map[Facility:16 Severity:3 host priority:131 timestamp] shop: over udp\n",
		"map[Facility:16 Priority:131 Severity:3 host timestamp] shop: to multiport\n")
	if d.Stop(); strings.Contains(d.Log(), password) {
		t.Error("the log has the password")
	}
}
