package netcat

import (
	"io"
	"net"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"millrace/source/internal/sourcetest"
	"millrace/testbed/rig"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func start(t *testing.T, typeName string, keys ...string) *sourcetest.Agent {
	return sourcetest.New(t).Start(typeName, append(keys, "bind = 127.0.0.1", "port = 0")...)
}

func hears(t *testing.T, c net.Conn, want string) {
	t.Helper()
	if got, err := io.ReadAll(c); err != nil || string(got) != want {
		t.Errorf("heard %q and %v, want %q", got, err, want)
	}
}

func TestAnswers(t *testing.T) {
	a := start(t, "netcat", "max-line-length = 5")
	c := a.Dial("tcp", "a\r\n\n四个汉字\n12345\nlast")
	rig.Must(t, c.(*net.TCPConn).CloseWrite())
	a.Expect("a\r", "", "四个汉字", "!line_too_long 12345", "last")
	hears(t, c, "OK\nOK\nOK\nFAILED: Event exceeds the maximum length (5 chars, including newline)\nOK\n")
}

func TestStopNeverSaysOK(t *testing.T) {
	a := start(t, "netcat")
	c := a.Dial("tcp", "a\n")
	a.Next()
	a.Stop()
	hears(t, c, "FAILED: the agent is stopping; send again later\n")
}

func TestUnansweredLinesOutliveAStop(t *testing.T) {
	keys := []string{"bind = 127.0.0.1", "port = 0", "ack-every-event = false", "encoding = GBK"}
	a := sourcetest.New(t).Start("netcat", keys...)
	c := a.Dial("tcp", "\xC9\xCC\xC6\xB7\nha")
	a.Stop()
	hears(t, c, "")
	a.Start("netcat", keys...).Expect("商品", "!unfinished_line ha")
}

func TestConnectionLimit(t *testing.T) {
	a := start(t, "netcat", "maxConnections = 1")
	a.Dial("tcp", "a\n")
	a.Expect("a")
	hears(t, a.Dial("tcp", "b\n"), "FAILED: too many connections\n")

	a = start(t, "netcat", "maxConnections = 1", "ack-every-event = false")
	first := a.Dial("tcp", "a\n")
	a.Dial("tcp", "waited\n")
	a.Expect("a")
	rig.Must(t, first.Close())
	a.Expect("waited")
}

func TestIdleConnectionIsClosed(t *testing.T) {
	hears(t, start(t, "netcat", "idleTimeout = 20").Dial("tcp", ""), "")
}

func TestDatagrams(t *testing.T) {
	a := start(t, "netcatudp", "remoteAddress = from")
	long := strings.Repeat("x", 9000)
	headers := "map[from:/" + a.Dial("udp", "a\n"+long+"\n").LocalAddr().String() + "] "
	a.Expect(headers+"a", headers+long)
}

func TestCannotStart(t *testing.T) {
	refused := func(a *sourcetest.Agent, want, typeName, port string) {
		t.Helper()
		if err := a.TryStart(typeName, "bind = 127.0.0.1", "port = "+port); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for _, typeName := range []string{"netcat", "netcatudp"} {
		_, taken, _ := net.SplitHostPort(start(t, typeName).Address())
		a := sourcetest.New(t)
		refused(a, "stop the program that has the port", typeName, taken)
		refused(a, "expected a port", typeName, "70000")
		a.Once = true
		refused(a, "run without --once", typeName, "0")
	}
}
