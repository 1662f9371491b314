// Package network tests the real binary's sources and network sinks.
package network

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"millrace/event"
	"millrace/internal/avrorpc/avrorpctest"
	"millrace/testbed/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// job is the main job with other keys for its source.
func job(source ...string) string {
	return rig.WithoutLogs + rig.Keys("sources.r1", source...)
}

// avroSink, after a job, sends its events to an address instead.
func avroSink(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return rig.Keys("sinks.k1", "type = avro", "hostname = 127.0.0.1", "port = "+port)
}

const loopback, anyPort = "bind = 127.0.0.1", "port = 0"

// addressOf returns where a source listens.
func addressOf(d *rig.Daemon, source string) string {
	d.AwaitLog("msg=listening source=" + source + " ")
	return regexp.MustCompile(`msg=listening source=` + source + ` address=(\S+)`).FindStringSubmatch(d.Log())[1]
}

func dial(t *testing.T, network, address string) net.Conn {
	c, err := net.Dial(network, address)
	rig.Must(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// refusingAddress is bound and not listened on. A port that was closed could go to another test.
func refusingAddress(t *testing.T) string {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	rig.Must(t, err)
	t.Cleanup(func() { _ = syscall.Close(socket) })
	rig.Must(t, syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := syscall.Getsockname(socket)
	rig.Must(t, err)
	return fmt.Sprint("127.0.0.1:", bound.(*syscall.SockaddrInet4).Port)
}

func say(t *testing.T, c net.Conn, text string) {
	_, err := io.WriteString(c, text)
	rig.Must(t, err)
}

// hangUp returns what the other end said, once it has read everything.
func hangUp(t *testing.T, c net.Conn) string {
	rig.Must(t, c.(*net.TCPConn).CloseWrite())
	answer, err := io.ReadAll(c)
	rig.Must(t, err)
	return string(answer)
}

// collector is an Avro RPC server that notes each event as its headers and its body.
type collector struct {
	net.Listener
	t      *testing.T
	mu     sync.Mutex
	events []string
}

func newCollector(t *testing.T) *collector {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	c := &collector{Listener: socket, t: t}
	go avrorpctest.Serve(socket, 0, func(b *event.Batch) error {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, e := range b.Events {
			c.events = append(c.events, fmt.Sprintf("%v %s", b.HeaderMap(&e), b.Body(&e)))
		}
		return nil
	})
	return c
}

// await returns the events, sorted, once there are at least count.
func (c *collector) await(count int) (events []string) {
	c.t.Helper()
	rig.Eventually(c.t, fmt.Sprint(count, " events"), func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		events = slices.Sorted(slices.Values(c.events))
		return len(events) >= count
	})
	return events
}

func TestAnsweredLinesOutliveAKill(t *testing.T) {
	t.Parallel()
	h := rig.New(t).Configure(job("type = netcat", loopback, anyPort))
	for range 3 {
		d := h.Start()
		c := dial(t, "tcp", addressOf(d, "r1"))
		say(t, c, h.Lines(500))
		for answers, i := bufio.NewScanner(c), 0; i < 500; i++ {
			if !answers.Scan() || answers.Text() != "OK" {
				t.Fatalf("answer %d is %q", i, answers.Text())
			}
		}
		d.Kill()
	}
	h.Start().Stop()
	h.Check(h.Out)
}

func asSyslog(lines string) string {
	return regexp.MustCompile(`(?m)^\{`).ReplaceAllString(lines, "<13>1 - host {")
}

func TestConnectionOutlivesReloads(t *testing.T) {
	t.Parallel()
	config := job("type = syslogtcp", "host = 127.0.0.1", anyPort)
	h := rig.New(t).Configure(config)
	d := h.Start("--no-reload-conf")
	c := dial(t, "tcp", addressOf(d, "r1"))
	for i := range 3 {
		say(t, c, asSyslog(h.Lines(3000)))
		h.Configure(config, rig.Keys("sinks.k1", fmt.Sprint("hdfs.filePrefix = p", i)))
		d.Signal(syscall.SIGHUP)
		say(t, c, asSyslog(h.Lines(3000)))
		rig.Eventually(t, "the reload", func() bool { return strings.Count(d.Log(), "msg=reloaded") > i })
	}
	say(t, c, asSyslog(h.Lines(3000)))
	hangUp(t, c)
	d.Stop()
	h.Check(h.Out)
}

func TestDatagramsOutliveAStopWithTheSinkDown(t *testing.T) {
	t.Parallel()
	config := job("type = netcatudp", loopback, anyPort)
	h := rig.New(t).Configure(config, avroSink(refusingAddress(t)))
	d := h.Start()
	c := dial(t, "udp", addressOf(d, "r1"))
	for range 20 {
		say(t, c, h.Lines(10))
	}
	d.AwaitLog("cannot deliver")
	d.Stop()
	rig.Contains(t, d.Log(), "kept for this source's next start", "events=200")
	for range 2 {
		h.Configure(config).Start().Stop()
	}
	h.Check(h.Out)
}

func TestSpoolThroughKills(t *testing.T) {
	t.Parallel()
	h := rig.New(t).Configure(job("type = spooldir", "spoolDir = @IN@", "settleTime = 0", "pollDelay = 10"))
	for round := range 4 {
		for i := range 5 {
			h.Log(".next", 3000*i)
			rig.Must(t, os.Rename(h.Path(".next"), h.Path(fmt.Sprint(round, "-", i))))
		}
		d := h.Start()
		if round%2 == 1 {
			d.AwaitStaged(1)
		}
		d.Kill()
	}
	h.Once()
	h.Check(h.Out)
	if files := rig.Files(t, h.In); len(files) != 20 || strings.Count(strings.Join(files, " "), ".COMPLETED") != 20 {
		t.Error(files)
	}
}

func TestAgentToAgent(t *testing.T) {
	t.Parallel()
	const deflate = "compression-type = deflate"
	far := rig.New(t).Configure(job("type = avro", loopback, anyPort, deflate, "interceptors ="))
	d := far.Start()
	near := rig.New(t).Configure(rig.MainJob, avroSink(addressOf(d, "r1")), rig.Keys("sinks.k1", deflate))
	near.Log("app.log", 20_000)
	out, err := near.Run("check", "-f", near.Config, "--connect")
	rig.Must(t, err)
	rig.Contains(t, out, "an avro source answers")
	near.Once()
	d.Kill()
	far.Start().Stop()
	near.Check(far.Out)
}

func TestSlowEndpointGetsEachEventOnce(t *testing.T) {
	t.Parallel()
	var posts atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if posts.Add(1) == 1 {
			w.WriteHeader(http.StatusBadRequest)
		}
		time.Sleep(100 * time.Millisecond)
	}))
	defer server.Close()
	h := rig.New(t).Configure(rig.MainJob, rig.Keys("sinks.k1", "type = http", "endpoint = "+server.URL))
	h.Log("app.log", 15)
	if rig.Contains(t, h.Once(), "14 delivered, 0 filtered, 1 rejected"); posts.Load() != 15 {
		t.Errorf("%d posts", posts.Load())
	}
}

func TestOnce(t *testing.T) {
	t.Parallel()
	h := rig.New(t)
	h.Log("app.log", 1000)
	h.Configure(job("type = exec", "command = cat @IN@/app.log")).Once()
	h.Check(h.Out)
	fails := func(want string, source ...string) {
		t.Helper()
		out, err := rig.New(t).Configure(job(source...)).TryOnce()
		if rig.Contains(t, out, want); err == nil {
			t.Errorf("%q succeeded", source)
		}
	}
	fails("exit status 1", "type = exec", "command = false")
	fails("never finishes", "type = http", loopback, anyPort)
	fails("correct spoolDir", "type = spooldir", "spoolDir = @IN@/absent")

	counting := job("type = seq", "totalEvents = 3", "interceptors =")
	rig.Contains(t, rig.New(t).Configure(counting, rig.Keys("sinks.k1", "type = logger")).Once(), "body: 30 ", "body: 32 ")
	rig.Contains(t, rig.New(t).Configure(counting, rig.Keys("sinks.k1", "type = null")).Once(), " 3 delivered")
}

func TestKilledAgentTakesItsCommandAlong(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	d := rig.New(t).Configure(job("type = exec", "shell = /bin/sh -c", "command = echo $$; exec sleep 300", "interceptors ="), avroSink(c.Addr().String())).Start()
	pid := strings.TrimPrefix(c.await(1)[0], "map[] ")
	d.Kill()
	rig.Eventually(t, "the command to end", func() bool {
		stat, err := os.ReadFile("/proc/" + pid + "/stat")
		return err != nil || strings.Contains(string(stat), ") Z ")
	})
}
