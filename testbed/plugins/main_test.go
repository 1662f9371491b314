package plugins

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"millrace/testbed/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// chain returns the keys of r1's interceptors, given without their prefix.
func chain(names string, keys ...string) string {
	return "a1.sources.r1.interceptors = " + names + "\n" + rig.Keys("sources.r1.interceptors", keys...)
}

// run returns the standard output of a millrace command that must succeed.
func run(t *testing.T, h *rig.Host, args ...string) string {
	t.Helper()
	return output(t, h.Command(t.Context(), args...))
}

func output(t *testing.T, c *exec.Cmd) string {
	t.Helper()
	var log strings.Builder
	c.Stderr = &log
	out, err := c.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", c, err, out, &log)
	}
	return string(out)
}

func rejects(t *testing.T, h *rig.Host, flags ...string) string {
	t.Helper()
	return run(t, h, append([]string{"rejects", "--state-dir", h.State}, flags...)...)
}

func reload(d *rig.Daemon) {
	before := d.Metric("millrace_config_reloads_total")
	d.Signal(syscall.SIGHUP)
	d.AwaitMetric(before+1, "millrace_config_reloads_total")
}
