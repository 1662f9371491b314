package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// The socket is in a folder of its own, which only the owner may enter.
const controlDir, controlName = "run", "control.sock"

// withSocketPath calls use with a short path to the socket, since an address holds only 107 bytes.
func withSocketPath(stateDir string, use func(path string) error) error {
	dir, err := os.Open(filepath.Join(stateDir, controlDir))
	if err != nil {
		return err
	}
	return errors.Join(use(fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), controlName)), dir.Close())
}

func (a *Agent) serveControl() error {
	socket := filepath.Join(a.dir, controlDir, controlName)
	var listener *net.UnixListener
	err := os.MkdirAll(filepath.Dir(socket), 0o700)
	if err == nil {
		_ = os.Remove(socket) // left by a crash; we hold the lock
		err = withSocketPath(a.dir, func(path string) (err error) {
			listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: path})
			return err
		})
	}
	if err != nil {
		a.log.Warn("status, top and tap will not work, because the control socket cannot be made", "error", err)
		return nil
	}
	listener.SetUnlinkOnClose(false)

	mux := http.NewServeMux()
	mux.HandleFunc("GET /status", func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(a.Status()) })
	mux.HandleFunc("GET /tap", a.serveTap)
	mux.HandleFunc("POST /replay", a.serveReplay)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // ends with Close
	a.release = append(a.release, func() error {
		_ = os.Remove(socket) // a stale one is harmless
		return server.Close()
	})
	return os.Chmod(socket, 0o600)
}

const maxSamplesPerSecond = 10_000

func (a *Agent) serveTap(w http.ResponseWriter, request *http.Request) {
	stage := request.FormValue("stage")
	point, err := a.tapPoint(stage)
	perSecond, _ := strconv.Atoi(request.FormValue("rate"))
	if perSecond < 1 || perSecond > maxSamplesPerSecond {
		err = fmt.Errorf("the rate must be from 1 to %d", maxSamplesPerSecond)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	t := newTap(stage, perSecond)
	t.attach(point, true)
	defer func() { t.attach(point, false) }()
	check := time.NewTicker(time.Second)
	defer check.Stop()
	for out := json.NewEncoder(w); err == nil; {
		if err = http.NewResponseController(w).Flush(); err != nil {
			return
		}
		select {
		case sample := <-t.samples:
			err = out.Encode(sample)
		case <-request.Context().Done():
			return
		case <-check.C: // follow the stage through a reload
			if moved, _ := a.tapPoint(stage); moved != nil && moved != point {
				t.attach(point, false)
				t.attach(moved, true)
				point = moved
			}
		}
	}
}
