package deploy

import (
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"millrace/testbed/rig"
)

// manager plays systemd's side of sd_notify.
type manager struct {
	t    *testing.T
	conn *net.UnixConn
}

func manage(t *testing.T, h *rig.Host, env ...string) manager {
	conn, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: h.Dir + "/notify"})
	rig.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	h.Env = append(env, "NOTIFY_SOCKET="+h.Dir+"/notify")
	return manager{t, conn}
}

func (m manager) next() string {
	m.t.Helper()
	rig.Must(m.t, m.conn.SetReadDeadline(time.Now().Add(2*time.Minute)))
	message := make([]byte, 4096)
	n, err := m.conn.Read(message)
	rig.Must(m.t, err)
	return string(message[:n])
}

func (m manager) expect(prefix string) {
	m.t.Helper()
	if got := m.next(); !strings.HasPrefix(got+"\n", prefix) {
		m.t.Fatalf("got %q, want %q", got, prefix)
	}
}

const (
	ready     = "READY=1\nSTATUS=running\n"
	reloading = "RELOADING=1\nMONOTONIC_USEC="
)

func TestNotifiesStartReloadAndStop(t *testing.T) {
	h := rig.New(t).Configure(rig.MainJob)
	systemd := manage(t, h, "WATCHDOG_USEC=")
	d := h.Launch("--no-reload-conf")
	systemd.expect(ready)
	if out, err := h.Run("status", "--state-dir", h.State); err != nil {
		t.Errorf("ready, yet status fails: %s", out)
	}

	h.Configure(rig.MainJob, "a1.sinks.k1.type = nonsense")
	d.Signal(syscall.SIGHUP)
	systemd.expect(reloading)
	systemd.expect("READY=1\nSTATUS=running an older configuration")

	h.Configure(rig.MainJob, rig.Gzip)
	d.Signal(syscall.SIGHUP)
	systemd.expect(reloading)
	systemd.expect(ready)

	d.Stop()
	systemd.expect("STOPPING=1\n")
}

func TestFeedsTheWatchdog(t *testing.T) {
	h := rig.New(t).Configure(rig.MainJob)
	systemd := manage(t, h, "WATCHDOG_USEC=150000", "WATCHDOG_PID=")
	h.Launch()
	systemd.expect(ready)
	for range 5 {
		systemd.expect("WATCHDOG=1\n")
	}
}

func TestFailedStartIsNeverReady(t *testing.T) {
	h := rig.New(t).Configure(rig.MainJob)
	h.Start() // holds the state
	systemd := manage(t, h)
	if h.Launch().Wait() == nil {
		t.Fatal("a second agent ran on the same state")
	}
	_, err := systemd.conn.WriteTo([]byte("nothing came before this"), systemd.conn.LocalAddr())
	rig.Must(t, err)
	systemd.expect("nothing came before this")
}
