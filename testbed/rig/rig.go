// Package rig runs the real millrace binary for tests, the way a user would: with
// a configuration file, logs that grow, signals, and the metrics port.
package rig

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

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
