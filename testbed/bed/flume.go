package bed

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"millrace/testbed/rig"
)

// Flume starts real Apache Flume agents.
type Flume struct{ service *Service }

// ApacheFlume returns the service "flume".
func ApacheFlume(t testing.TB) Flume { t.Helper(); return Flume{Find(t, "flume")} }

// Port returns a loopback port that nothing else in any testbed uses.
func (f Flume) Port() int {
	f.service.t.Helper()
	port, err := strconv.Atoi(strings.TrimSpace(f.service.Ctl("port")))
	rig.Must(f.service.t, err)
	return port
}

// Java returns a command that runs a JVM with Flume's and Hadoop's classes. It
// has a home and a working directory of its own, and dies with the test process.
func (f Flume) Java(args ...string) *exec.Cmd {
	home := f.service.t.TempDir()
	c := exec.Command(os.Getenv("TESTBED_FLUME"), append([]string{"-Duser.home=" + home}, args...)...)
	c.Dir, c.SysProcAttr = home, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return c
}

// FlumeAgent is a running Flume. It is killed when the test ends, and its log shown if the test failed.
type FlumeAgent struct {
	t       testing.TB
	process *rig.Daemon
}

// Flume drops a component that it cannot configure, and runs on without it.
var flumeRefusal = regexp.MustCompile(`.*(has been removed due to an error|Could not configure|Configuration of component failed|` +
	`Failed to load configuration|A fatal error occurred|No configuration found for this host).*`)

// Start runs the agent a1 of a configuration, which must bind to 127.0.0.1 only.
// It returns once the channels have started, which may be before a source listens:
// see AwaitPort. The options are the JVM's, such as -Duser.timezone=UTC.
func (f Flume) Start(config string, options ...string) *FlumeAgent {
	t := f.service.t
	t.Helper()
	path := filepath.Join(t.TempDir(), "flume.conf")
	rig.Must(t, os.WriteFile(path, []byte(config), 0o644))
	c := f.Java(append(options, "org.apache.flume.node.Application", "-n", "a1", "-f", path, "--no-reload-conf")...)
	a := &FlumeAgent{t, rig.Launch(t, c)}
	a.AwaitLog("node.Application - Starting S") // the first sink or source
	if line := flumeRefusal.FindString(a.Log()); line != "" {
		t.Fatalf("Flume refuses part of the configuration: %s", line)
	}
	return a
}

// AwaitPort waits until a source accepts connections on a loopback port.
func (a *FlumeAgent) AwaitPort(port int) {
	a.t.Helper()
	address := net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
	rig.Eventually(a.t, "Flume to listen on "+address, func() bool {
		connection, err := net.Dial("tcp", address)
		return err == nil && connection.Close() == nil
	})
}

// Log returns all that the agent has printed.
func (a *FlumeAgent) Log() string { return a.process.Log() }

// AwaitLog waits until the agent has printed text.
func (a *FlumeAgent) AwaitLog(text string) { a.t.Helper(); a.process.AwaitLog(text) }

// Stop ends the agent in good order. Sinks close their files, but a memory channel is not drained.
func (a *FlumeAgent) Stop() {
	a.t.Helper()
	a.process.Signal(syscall.SIGTERM)
	_ = a.process.Wait() // a JVM reports the signal in its status
}

// Kill is kill -9.
func (a *FlumeAgent) Kill() { a.process.Kill() }
