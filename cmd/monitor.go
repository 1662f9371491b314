package cmd

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"millrace/agent"
)

// monitor is the port for metrics and health checks. No event's content ever appears on it.
type monitor struct{ listener net.Listener }

// listenForMonitors takes the port before the agent starts, so that a bad address starts nothing.
func listenForMonitors(flag, address, wanted string) (m monitor, err error) {
	if address == "" {
		return m, nil
	}
	if m.listener, err = net.Listen("tcp", address); err != nil {
		return m, fmt.Errorf("%s: %w; give %s", flag, err, wanted)
	}
	return m, nil
}

func (m monitor) serve(a *agent.Agent, log *slog.Logger) {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(a.Metrics(), promhttp.HandlerOpts{MaxRequestsInFlight: 8, DisableCompression: true}))
	for path, check := range map[string]func() error{"GET /healthz": a.Healthy, "GET /readyz": a.Ready} {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			if err := check(); err != nil {
				http.Error(w, err.Error(), http.StatusServiceUnavailable)
			} else {
				_, _ = fmt.Fprintln(w, "ok")
			}
		})
	}
	m.start(mux, log, "serving metrics")
}

func (m monitor) start(mux *http.ServeMux, log *slog.Logger, message string) {
	if m.listener == nil {
		return
	}
	log.Info(message, "address", m.listener.Addr().String())
	server := &http.Server{Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute}
	go func() { _ = server.Serve(m.listener) }() // ends when the listener closes
}

func (m monitor) close() {
	if m.listener != nil {
		_ = m.listener.Close()
	}
}
