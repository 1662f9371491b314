//go:build install

package deploy

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"millrace/testbed/rig"
)

// machine is a throw-away Debian that has booted systemd. It shares only the host's network, for HDFS on loopback.
type machine struct {
	t    *testing.T
	init string // systemd's pid, as the host sees it
}

// boot starts a machine with the given arguments to systemd-nspawn.
func boot(t *testing.T, args ...string) machine {
	image := os.Getenv("TESTBED_DEBIAN")
	if image == "" {
		t.Fatal("run this test with deploy/test-install")
	}
	line := append([]string{"systemd-nspawn", "--directory", image, "--volatile=overlay", "--register=no", "--link-journal=no", "--console=pipe"}, args...)
	if !hostRunsSystemd() {
		line = slices.Concat(within(cgroup(t, "name=systemd", "systemd")), within(cgroup(t, "", "unified")), line, []string{"--keep-unit"})
	}
	line = append(line, "--boot", "--", "systemd.mask=timers.target", "systemd.mask=console-getty.service")
	nspawn := rig.Launch(t, exec.Command(line[0], line[1:]...))
	m := machine{t: t}
	t.Cleanup(func() {
		if t.Failed() {
			journal, _ := m.try("journalctl -n 60 -u 'millrace*'")
			t.Log(journal)
		}
		nspawn.Signal(syscall.SIGTERM) // which powers off
		_ = nspawn.Wait()
	})
	rig.Eventually(t, "systemd to boot", func() bool {
		children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", nspawn.PID))
		m.init = strings.TrimSpace(string(children))
		if name, _ := os.ReadFile("/proc/" + m.init + "/comm"); string(name) != "systemd\n" {
			return false
		}
		_, err := m.try("systemctl is-active multi-user.target")
		return err == nil
	})
	return m
}

func hostRunsSystemd() bool {
	_, err := os.Stat("/run/systemd/system")
	return err == nil
}

func (m machine) try(script string) (string, error) {
	c := exec.Command("nsenter", "--target", m.init, "--all", "bash", "-euc", script)
	c.Env = []string{"PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
	out, err := c.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

// run runs a script as the machine's root, and returns what it printed.
func (m machine) run(script string) string {
	m.t.Helper()
	out, err := m.try(script)
	if err != nil {
		m.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return out
}

// await repeats a script until it prints want.
func (m machine) await(script, want string) {
	m.t.Helper()
	rig.Eventually(m.t, script+" to print "+want, func() bool { out, _ := m.try(script); return strings.Contains(out, want) })
}

// cgroup makes a group below the test's own, in the hierarchy at /sys/fs/cgroup/MOUNT.
func cgroup(t *testing.T, controller, mount string) string {
	_, own, found := strings.Cut(rig.Read(t, "/proc/self/cgroup"), ":"+controller+":")
	if !found {
		t.Fatalf("this host has no cgroup hierarchy %s", mount)
	}
	own, _, _ = strings.Cut(own, "\n")
	// The same name in each hierarchy, because systemd-nspawn copies it from one to the other.
	dir := filepath.Join("/sys/fs/cgroup", mount, own, fmt.Sprint("millrace-test-", os.Getpid()))
	rig.Must(t, os.Mkdir(dir, 0o755))
	t.Cleanup(func() {
		var groups []string
		rig.Must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				groups = append(groups, path)
			}
			return err
		}))
		for _, group := range slices.Backward(groups) {
			rig.Must(t, os.Remove(group))
		}
	})
	return dir
}

// within is a wrapper that runs a command in a cgroup.
func within(group string) []string {
	return []string{"sh", "-c", `echo $$ >"$0/cgroup.procs" && exec "$@"`, group}
}
