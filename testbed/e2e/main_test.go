// Package e2e tests the real binary from outside. The names T1, S1, H1 and so on
// are those of the fault tables in docs/guarantees.md.
package e2e

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"millrace/testbed/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const (
	onlyLiveLog = "a1.sources.r1.filegroups.f1 = @IN@/app.log"
	fileChannel = "a1.channels.c1.type = file"
	rollFast    = "a1.sinks.k1.hdfs.rollInterval = 1"
	// plainText files every line, JSON or not, straight under the root.
	plainText = "a1.sources.r1.interceptors =\na1.sinks.k1.hdfs.path = @OUT@"
	// With the store blocked, this stalls the sink after its first batch.
	tinyStaging = "a1.sinks.k1.hdfs.maxStagedBytes = 1"
)

// host makes a host for the main job with further keys. Its test runs beside the others.
func host(t *testing.T, keys ...string) *rig.Host {
	t.Parallel()
	return rig.New(t).Configure(job(keys...)...)
}

func job(keys ...string) []string { return append([]string{rig.MainJob}, keys...) }

// eachPattern runs a test with the rotated names inside the pattern, and outside it.
func eachPattern(t *testing.T, test func(*testing.T, *rig.Host)) {
	t.Parallel()
	t.Run("inside the pattern", func(t *testing.T) { test(t, host(t)) })
	t.Run("outside the pattern", func(t *testing.T) { test(t, host(t, onlyLiveLog)) })
}

// blockStore makes the output folder unusable, even for root, until the result is called.
func blockStore(t *testing.T, h *rig.Host) (release func()) {
	rig.Must(t, os.WriteFile(h.Out, nil, 0o644))
	return func() { rig.Must(t, os.Remove(h.Out)) }
}

// stall fills the staging area of an agent whose store is blocked, and then its buffer.
func stall(h *rig.Host, d *rig.Daemon, log string) {
	h.Log(log, 10)
	d.AwaitStaged(1)
	for d.Metric("millrace_flow_paused") == 0 {
		h.Log(log, 10_000)
		d.AwaitLog("cannot publish")
		d.AwaitLog("paused")
	}
}

func rename(t *testing.T, h *rig.Host, from, to string) {
	t.Helper()
	rig.Must(t, os.Rename(h.Path(from), h.Path(to)))
}

// compress does what gzip does to a file.
func compress(t *testing.T, h *rig.Host, name string) {
	t.Helper()
	info, err := os.Stat(h.Path(name))
	rig.Must(t, err)
	h.Append(name+".gz", rig.Gzipped(rig.Read(t, h.Path(name))))
	rig.Must(t, os.Chtimes(h.Path(name+".gz"), info.ModTime(), info.ModTime()))
	rig.Must(t, os.Remove(h.Path(name)))
}

// finish waits for the expected lines, stops the agent, and checks that they and no others arrived.
// The run after it would bring out anything that the first had yet to repeat.
func finish(h *rig.Host, d *rig.Daemon, events int) {
	d.AwaitStaged(events)
	d.Stop()
	h.Once()
	h.Check(h.Out)
}

type reject struct {
	Reason, Component, File, Body string
	Offset                        int
	BodyBase64                    []byte
}

func rejects(t *testing.T, h *rig.Host) (all []reject) {
	t.Helper()
	out, err := h.Run("rejects", "--state-dir", h.State)
	rig.Must(t, err)
	for line := range strings.Lines(out) {
		var r reject
		rig.Must(t, json.Unmarshal([]byte(line), &r))
		all = append(all, r)
	}
	return all
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
