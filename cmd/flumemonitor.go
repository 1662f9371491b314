package cmd

import (
	"cmp"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"

	"millrace/agent"
	"millrace/conf"
)

// flumeMonitorAddress returns where -Dflume.monitoring.* asks for Flume's JSON to be served, if it does.
func flumeMonitorAddress() (string, error) {
	switch kind := conf.Property("flume.monitoring.type"); {
	case kind == "":
		return "", nil
	case !strings.EqualFold(kind, "http") && !strings.HasSuffix(kind, ".HTTPMetricsServer"):
		return "", errors.New("-Dflume.monitoring.type: only http is supported; use that, or --metrics-addr for Prometheus")
	}
	port := cmp.Or(conf.Property("flume.monitoring.port"), "41414")
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", errors.New("-Dflume.monitoring.port: expected a port number, such as 41414")
	}
	return net.JoinHostPort(conf.Property("flume.monitoring.bind"), port), nil
}

func listenAsFlume() (monitor, error) {
	address, err := flumeMonitorAddress()
	if err != nil {
		return monitor{}, err
	}
	return listenForMonitors("-Dflume.monitoring.port", address, "a free port")
}

func (m monitor) serveAsFlume(a *agent.Agent, log *slog.Logger) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json;charset=utf-8")
		_ = json.NewEncoder(w).Encode(a.FlumeCounters()) // fails only if the caller has gone
	})
	m.start(mux, log, "serving Flume's JSON")
}
