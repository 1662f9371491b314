package rig

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// Daemon is a running agent. It is killed when the test ends, and its log shown if the test failed.
type Daemon struct {
	PID int

	t      testing.TB
	exited chan struct{}
	err    error

	mu  sync.Mutex
	log bytes.Buffer
}

// Launch starts the agent and returns at once.
func (h *Host) Launch(flags ...string) *Daemon {
	h.t.Helper()
	args := append([]string{"agent", "-f", h.Config, "--state-dir", h.State, "--metrics-addr", "127.0.0.1:0"}, flags...)
	return Launch(h.t, h.Command(context.Background(), args...))
}

// Launch starts any command as a Daemon.
func Launch(t testing.TB, c *exec.Cmd) *Daemon {
	t.Helper()
	d := &Daemon{t: t, exited: make(chan struct{})}
	c.Stdout, c.Stderr = d, d
	Must(t, c.Start())
	d.PID = c.Process.Pid
	go func() {
		d.err = c.Wait()
		close(d.exited)
	}()
	t.Cleanup(func() {
		d.Kill()
		if log := d.Log(); t.Failed() || strings.Contains(log, "DATA RACE") || strings.Contains(log, "\npanic: ") {
			t.Errorf("log of process %d:\n%s", d.PID, log[max(0, len(log)-6000):])
		}
	})
	return d
}

// Start starts the agent and waits until it is ready.
func (h *Host) Start(flags ...string) *Daemon {
	h.t.Helper()
	d := h.Launch(flags...)
	d.AwaitLog("serving metrics")
	Eventually(h.t, "the agent to be ready", func() bool { status, _ := d.Get("/readyz"); return status == http.StatusOK })
	return d
}

// Write collects the agent's output.
func (d *Daemon) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.log.Write(p)
}

// Log returns all that the agent has printed.
func (d *Daemon) Log() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.log.String()
}

func (d *Daemon) running() bool {
	select {
	case <-d.exited:
		return false
	default:
		return true
	}
}

// AwaitLog waits until the agent has printed text.
func (d *Daemon) AwaitLog(text string) {
	d.t.Helper()
	Eventually(d.t, "the log to say "+text, func() bool { return strings.Contains(d.Log(), text) || !d.running() })
	if !strings.Contains(d.Log(), text) {
		d.t.Fatalf("the agent exited (%v) before it said %q", d.err, text)
	}
}

// Signal sends a signal, if the agent still runs.
func (d *Daemon) Signal(signal syscall.Signal) {
	if d.running() {
		_ = syscall.Kill(d.PID, signal)
	}
}

// Wait waits for the agent to exit, and returns an error unless its status was 0.
func (d *Daemon) Wait() error {
	d.t.Helper()
	Eventually(d.t, "the agent to exit", func() bool { return !d.running() })
	return d.err
}

// Kill is kill -9.
func (d *Daemon) Kill() {
	d.Signal(syscall.SIGKILL)
	<-d.exited
}

// Stop sends SIGTERM, and fails the test unless the agent exits with 0.
func (d *Daemon) Stop() {
	d.t.Helper()
	d.Signal(syscall.SIGTERM)
	Must(d.t, d.Wait())
}

var metricsAddress = regexp.MustCompile(`msg="serving metrics" address=(\S+)`)

// Get fetches a path from the metrics port.
func (d *Daemon) Get(path string) (status int, body string) {
	d.t.Helper()
	d.AwaitLog("serving metrics")
	response, err := http.Get("http://" + metricsAddress.FindStringSubmatch(d.Log())[1] + path)
	Must(d.t, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	Must(d.t, err)
	return response.StatusCode, string(text)
}

// Metric returns the sum of a metric's series that have all the given labels, such as `kind="sink"`.
func (d *Daemon) Metric(name string, labels ...string) (sum int) {
	d.t.Helper()
	_, text := d.Get("/metrics")
lines:
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, name+"{") && !strings.HasPrefix(line, name+" ") {
			continue
		}
		for _, label := range labels {
			if !strings.Contains(line, label) {
				continue lines
			}
		}
		value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
		Must(d.t, err)
		sum += int(value)
	}
	return sum
}

// AwaitMetric waits until Metric is at least the given value.
func (d *Daemon) AwaitMetric(least int, name string, labels ...string) {
	d.t.Helper()
	value := 0
	defer func() {
		if value < least {
			d.t.Logf("%s was last %d", name, value)
		}
	}()
	Eventually(d.t, name+" to reach "+strconv.Itoa(least), func() bool { value = d.Metric(name, labels...); return value >= least })
}

// AwaitStaged waits until the sinks have taken in count events since the agent started.
func (d *Daemon) AwaitStaged(count int) {
	d.t.Helper()
	d.AwaitMetric(count, "millrace_events_in_total", `kind="sink"`)
}

// AwaitPublished waits until the sinks have delivered count events since the agent started.
func (d *Daemon) AwaitPublished(count int) {
	d.t.Helper()
	d.AwaitMetric(count, "millrace_events_out_total", `kind="sink"`)
}
