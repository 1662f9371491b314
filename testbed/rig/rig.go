// Package rig runs the real millrace binary for tests, the way a user would: with
// a configuration file, logs that grow, signals, and the metrics port.
package rig

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

var built struct {
	sync.Mutex
	path string
}

// Main is a test package's TestMain. It deletes the binary when the tests end.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "millrace-rig")
	if err == nil {
		err = os.Chmod(dir, 0o755) // some tests run the binary as another user
	}
	if err != nil {
		panic(err)
	}
	built.path = filepath.Join(dir, "millrace")
	_ = flag.Set("test.parallel", "12") // these tests mostly wait; the command line still overrides it
	m.Run()
	_ = os.RemoveAll(dir)
}

// Binary returns the path of a binary built from this checkout, with the race detector if the tests have it.
func Binary(t testing.TB) string {
	t.Helper()
	built.Lock()
	defer built.Unlock()
	if built.path == "" {
		t.Fatal("this package's TestMain must call rig.Main")
	}
	if _, err := os.Stat(built.path); err != nil {
		build := exec.Command("go", "build", fmt.Sprintf("-race=%t", Race), "-o", built.path, "millrace/cmd/millrace")
		if out, err := build.CombinedOutput(); err != nil {
			t.Fatalf("build: %v\n%s", err, out)
		}
	}
	return built.path
}

// MainJob is the usual configuration: JSON lines in @IN@ to day folders in @OUT@.
const MainJob = `
a1.sources = r1
a1.channels = c1
a1.sinks = k1
a1.sources.r1.type = TAILDIR
a1.sources.r1.filegroups = f1
a1.sources.r1.filegroups.f1 = @IN@/app.*
a1.sources.r1.interceptors = clean when
a1.sources.r1.interceptors.clean.type = etl
a1.sources.r1.interceptors.when.type = event_time
a1.sources.r1.channels = c1
a1.channels.c1.type = memory
a1.sinks.k1.type = hdfs
a1.sinks.k1.channel = c1
a1.sinks.k1.hdfs.path = @OUT@/%Y-%m-%d
a1.sinks.k1.hdfs.timeZone = Asia/Shanghai
a1.sinks.k1.hdfs.fileType = DataStream
`

// Gzip, after MainJob, compresses the output.
const Gzip = "a1.sinks.k1.hdfs.fileType = CompressedStream\na1.sinks.k1.hdfs.codeC = gzip\n"

// Parquet, after MainJob, writes the default columns.
const Parquet = "a1.sinks.k1.hdfs.fileType = Parquet\n"

// Host is one log host: folders, a configuration, and the lines that were written to its logs.
type Host struct {
	Dir, In, Out, State, Config string
	// Root is what @OUT@ stands for. At first it is the URL of Out.
	Root string
	// Env is added to the agent's environment.
	Env []string
	// Wrapper is a command that the agent is run under, such as prlimit.
	Wrapper []string
	Book

	t testing.TB
}

// New makes a host with empty folders.
func New(t testing.TB) *Host {
	dir := t.TempDir()
	h := &Host{t: t, Dir: dir, In: dir + "/in", Out: dir + "/out", State: dir + "/state", Config: dir + "/agent.conf", Root: "file://" + dir + "/out"}
	h.Book.t = t
	Must(t, os.Mkdir(h.In, 0o755))
	return h
}

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Configure replaces the configuration with the given pieces; a later key overrides an earlier one.
// @IN@, @OUT@ and @DIR@ stand for In, Root and Dir.
func (h *Host) Configure(pieces ...string) *Host {
	h.t.Helper()
	text := strings.NewReplacer("@IN@", h.In, "@OUT@", h.Root, "@DIR@", h.Dir).Replace(strings.Join(pieces, "\n"))
	Must(h.t, os.WriteFile(h.Config+".new", []byte(text), 0o644))
	Must(h.t, os.Rename(h.Config+".new", h.Config))
	return h
}

// Path returns the path of a file in In.
func (h *Host) Path(name string) string { return filepath.Join(h.In, name) }

// Append adds text to a file in In.
func (h *Host) Append(name, text string) {
	h.t.Helper()
	f, err := os.OpenFile(h.Path(name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	Must(h.t, err)
	_, err = f.WriteString(text)
	Must(h.t, err)
	Must(h.t, f.Close())
}

// Log adds count new numbered lines to a file in In.
func (h *Host) Log(name string, count int) {
	h.t.Helper()
	h.Append(name, h.Lines(count))
}

// Command returns a millrace command that runs on this host, away from the real user's home.
func (h *Host) Command(ctx context.Context, args ...string) *exec.Cmd {
	line := append(append(append([]string{}, h.Wrapper...), Binary(h.t)), args...)
	c := exec.CommandContext(ctx, line[0], line[1:]...)
	c.Dir = h.Dir
	c.Env = append(append(os.Environ(), "HOME="+h.Dir, "XDG_STATE_HOME=", "STATE_DIRECTORY=", "NOTIFY_SOCKET=",
		"GORACE=halt_on_error=1 atexit_sleep_ms=0"), h.Env...)
	return c
}

// Run runs a millrace command to its end, and returns all that it printed.
func (h *Host) Run(args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	var out bytes.Buffer
	c := h.Command(ctx, args...)
	c.Stdout, c.Stderr = &out, &out
	err := c.Run()
	return out.String(), err
}

// TryOnce runs the agent with --once.
func (h *Host) TryOnce(flags ...string) (string, error) {
	return h.Run(append([]string{"agent", "-f", h.Config, "--state-dir", h.State, "--once"}, flags...)...)
}

// Once is TryOnce for a run that must succeed.
func (h *Host) Once(flags ...string) string {
	h.t.Helper()
	out, err := h.TryOnce(flags...)
	if err != nil {
		h.t.Fatalf("agent --once: %v\n%s", err, out)
	}
	return out
}

// Eventually waits until done returns true. It is patient, so that a slow machine does not fail it.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !done(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Contains fails the test unless text has each of the wanted parts.
func Contains(t testing.TB, text string, wanted ...string) {
	t.Helper()
	for _, part := range wanted {
		if !strings.Contains(text, part) {
			t.Errorf("missing %q in:\n%s", part, text)
		}
	}
}
