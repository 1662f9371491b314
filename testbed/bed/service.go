// Package bed lets tests use the services that testbed/run has started. A test
// that asks for an absent service fails. Whatever a test does to a daemon is
// undone when the test ends, so tests that disturb one must not run in parallel.
package bed

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Service is a group of daemons, bound to one test.
type Service struct {
	t         testing.TB
	name      string
	disturbed bool
}

// Find returns a running service by the name that testbed/run knows.
func Find(t testing.TB, name string) *Service {
	t.Helper()
	root := os.Getenv("TESTBED_DIR")
	if _, err := os.Stat(filepath.Join(root, name)); root == "" || err != nil {
		t.Fatalf("this test needs a real service: testbed/run %s -- go test -tags testbed ...", name)
	}
	return &Service{t: t, name: name}
}

// Stop ends a daemon in good order.
func (s *Service) Stop(daemon string) { s.t.Helper(); s.disturb("stop", daemon) }

// Kill ends a daemon with SIGKILL.
func (s *Service) Kill(daemon string) { s.t.Helper(); s.disturb("kill", daemon) }

// Start returns once the daemon listens, which may be before it has joined its cluster.
func (s *Service) Start(daemon string) { s.t.Helper(); s.disturb("start", daemon) }

// Restart is Stop, then Start.
func (s *Service) Restart(daemon string) { s.t.Helper(); s.disturb("restart", daemon) }

// Freeze makes a daemon silent, with its connections open.
func (s *Service) Freeze(daemon string) { s.t.Helper(); s.disturb("freeze", daemon) }

// Thaw undoes Freeze.
func (s *Service) Thaw(daemon string) { s.t.Helper(); s.disturb("thaw", daemon) }

// Log returns all that a daemon has logged.
func (s *Service) Log(daemon string) string { s.t.Helper(); return s.Ctl("log", daemon) }

// Restore starts and thaws every daemon, and waits until the service works.
func (s *Service) Restore() {
	s.t.Helper()
	s.disturbed = false
	s.Ctl("restore")
}

// Ctl runs an action of testbed/ctl and returns its output.
func (s *Service) Ctl(action ...string) string {
	s.t.Helper()
	out, err := s.command(action...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s %q: %v\n%s", s.name, action, err, out)
	}
	return string(out)
}

func (s *Service) command(action ...string) *exec.Cmd {
	return exec.Command(os.Getenv("TESTBED_CTL"), append([]string{s.name}, action...)...)
}

func (s *Service) disturb(action ...string) {
	s.t.Helper()
	s.restoreLater()
	s.Ctl(action...)
}

func (s *Service) restoreLater() {
	s.disturbed = true
	s.t.Cleanup(func() {
		if s.disturbed {
			s.Restore()
		}
	})
}
