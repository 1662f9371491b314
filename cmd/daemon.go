package cmd

import (
	"context"
	"crypto/sha256"
	"log/slog"
	"os"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"millrace/agent"
)

// serve reloads on request and keeps systemd informed, until ctx ends.
func serve(ctx context.Context, a *agent.Agent, log *slog.Logger, hangups <-chan os.Signal, config *configWatch) {
	notify := func(state string) {
		if _, err := daemon.SdNotify(false, state); err != nil {
			log.Warn("cannot notify systemd", "error", err)
		}
	}
	reload := func() {
		notify(daemon.SdNotifyReloading + "\n" + daemon.SdNotifyMonotonicUsec())
		config.accept()
		status := "STATUS=running"
		if a.Reload() != nil {
			status = "STATUS=running an older configuration, because the last reload was refused"
		}
		notify(daemon.SdNotifyReady + "\n" + status)
	}
	var watchdog, poll <-chan time.Time
	if limit, _ := daemon.SdWatchdogEnabled(false); limit > 0 {
		watchdog = time.Tick(limit / 3)
	}
	if config.enabled {
		poll = time.Tick(time.Second)
	}

	notify(daemon.SdNotifyReady + "\nSTATUS=running")
	for settled := time.After(2 * time.Second); ; {
		select {
		case <-ctx.Done():
			log.Info("stopping")
			notify(daemon.SdNotifyStopping)
			return
		case <-settled:
			unmapColdCode()
		case <-hangups:
			reload()
		case <-poll:
			if config.changed() {
				reload()
			}
		case <-watchdog:
			if err := a.Healthy(); err != nil {
				log.Error("withholding the watchdog's signal", "error", err)
			} else {
				notify(daemon.SdNotifyWatchdog)
			}
		}
	}
}

// configWatch notices a change to a file by its content, so it sees through renames and swapped links.
type configWatch struct {
	path         string
	enabled      bool
	loaded, seen [sha256.Size]byte
}

func watchConfig(path string, enabled bool) *configWatch {
	w := &configWatch{path: path, enabled: enabled}
	w.accept()
	return w
}

func (w *configWatch) read() (sum [sha256.Size]byte) {
	if info, err := os.Stat(w.path); err != nil || !info.Mode().IsRegular() || info.Size() > 4<<20 {
		return sum // a pipe must be left for the real reader, which also reports the rest
	}
	text, _ := os.ReadFile(w.path)
	return sha256.Sum256(text)
}

func (w *configWatch) accept() { w.loaded = w.read() }

// changed waits for the same new content twice, so that it does not catch a file half saved.
func (w *configWatch) changed() bool {
	before := w.seen
	w.seen = w.read()
	return w.seen == before && w.seen != w.loaded
}
