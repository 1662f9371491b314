package agent

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"millrace/component"
)

// Every component's metrics have these labels, whose values come only from the configuration.
var partLabels = []string{"kind", "component"}

type metrics struct {
	registry             *prometheus.Registry
	rejected             *prometheus.CounterVec
	checkpoints, uploads *prometheus.HistogramVec
	reloadFailed         prometheus.Gauge
	reloads              prometheus.Counter

	mu       sync.Mutex
	counters map[string]*prometheus.CounterVec
}

func newMetrics(a *Agent) *metrics {
	m := &metrics{registry: prometheus.NewRegistry(), counters: map[string]*prometheus.CounterVec{}}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), gauges{a})
	with := promauto.With(m.registry)
	m.rejected = with.NewCounterVec(prometheus.CounterOpts{Name: "millrace_events_rejected_total",
		Help: "Events that a component refused, kept for `millrace rejects`."}, []string{"kind", "component", "reason"})
	m.checkpoints = with.NewHistogramVec(prometheus.HistogramOpts{Name: "millrace_checkpoint_duration_seconds",
		Help: "Time to make a flow's events and positions durable.", Buckets: prometheus.ExponentialBuckets(0.001, 4, 8)}, []string{"flow"})
	m.uploads = with.NewHistogramVec(prometheus.HistogramOpts{Name: "millrace_upload_duration_seconds",
		Help: "Time to publish one file.", Buckets: prometheus.ExponentialBuckets(0.004, 4, 8)}, partLabels)
	m.reloadFailed = with.NewGauge(prometheus.GaugeOpts{Name: "millrace_config_reload_failed",
		Help: "1 if the last reload was refused, so that an older configuration is running."})
	m.reloads = with.NewCounter(prometheus.CounterOpts{Name: "millrace_config_reloads_total", Help: "Reloads that were applied."})
	with.NewGauge(prometheus.GaugeOpts{Name: "millrace_build_info", Help: "Always 1.",
		ConstLabels: prometheus.Labels{"version": a.options.Version}}).Set(1)
	return m
}

func (m *metrics) counter(p *part, name, help string) prometheus.Counter {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.counters[name] == nil {
		m.counters[name] = promauto.With(m.registry).NewCounterVec(prometheus.CounterOpts{Name: "millrace_" + name + "_total", Help: help}, partLabels)
	}
	return m.counters[name].WithLabelValues(p.kind, p.name)
}

// meter is the counters that every part has.
type meter struct {
	eventsIn, eventsOut, bytesIn, bytesOut, filtered, errors prometheus.Counter
}

func (m *metrics) meterFor(p *part) meter {
	m.counter(p, component.LostEvents, component.LostEventsHelp)
	return meter{
		eventsIn:  m.counter(p, "events_in", "Events that a component took in: out + filtered + rejected + lost + returned + pending."),
		eventsOut: m.counter(p, "events_out", "Events that a component passed on; for a sink, published."),
		bytesIn:   m.counter(p, "bytes_in", "Bytes of the bodies that a component took in."),
		bytesOut:  m.counter(p, "bytes_out", "Bytes of the bodies that a component passed on; for a file sink, bytes stored."),
		filtered:  m.counter(p, "events_filtered", "Events dropped on purpose."),
		errors:    m.counter(p, "errors", "Failed attempts, each of which is repeated."),
	}
}

// gauges turns the agent's status into metrics when they are asked for.
type gauges struct{ agent *Agent }

var (
	pendingEvents = prometheus.NewDesc("millrace_events_pending", "Events that a channel or sink holds durably and has yet to pass on.", partLabels, nil)
	pendingBytes  = prometheus.NewDesc("millrace_pending_bytes", "A source's lag, a channel's content, or a sink's staged bytes.", partLabels, nil)
	pendingAge    = prometheus.NewDesc("millrace_pending_age_seconds", "How long a source has been behind, or the oldest event of a channel or sink has waited.", partLabels, nil)
	lagEvents     = prometheus.NewDesc("millrace_lag_events", "Records of its Kafka partitions that a consumer has yet to read.", partLabels, nil)
	heldBytes     = prometheus.NewDesc("millrace_held_bytes", "Size of the deleted files that a source keeps open to finish them.", partLabels, nil)
	failing       = prometheus.NewDesc("millrace_failing", "1 while a component has a problem that `millrace status` explains.", partLabels, nil)
	flowPaused    = prometheus.NewDesc("millrace_flow_paused", "1 while a flow takes no events, for lack of room or after a failure.", []string{"flow"}, nil)
)

func (gauges) Describe(descriptions chan<- *prometheus.Desc) {
	for _, d := range []*prometheus.Desc{pendingEvents, pendingBytes, pendingAge, lagEvents, heldBytes, failing, flowPaused} {
		descriptions <- d
	}
}

func (g gauges) Collect(metrics chan<- prometheus.Metric) {
	for s, value := range gaugeValues(g.agent.Status()) {
		labels := []string{s.kind, s.name}
		if s.gauge == flowPaused {
			labels = labels[1:]
		}
		metrics <- prometheus.MustNewConstMetric(s.gauge, prometheus.GaugeValue, value, labels...)
	}
}

// series is one gauge of a component or, with no kind, of a flow.
type series struct {
	gauge      *prometheus.Desc
	kind, name string
}

// gaugeValues keeps the highest value of each series, since a durable channel is in two flows and may fail in only one.
func gaugeValues(status Status) map[series]float64 {
	values, one := map[series]float64{}, map[bool]float64{true: 1}
	raise := func(s series, value float64) { values[s] = max(values[s], value) }
	for _, f := range status.Flows {
		raise(series{flowPaused, "", f.Name}, one[f.State == Paused])
		for _, c := range f.Components {
			raise(series{pendingEvents, c.Kind, c.Name}, float64(c.PendingEvents))
			raise(series{pendingBytes, c.Kind, c.Name}, float64(c.PendingBytes))
			raise(series{pendingAge, c.Kind, c.Name}, c.PendingSeconds)
			raise(series{lagEvents, c.Kind, c.Name}, float64(c.LagEvents))
			raise(series{heldBytes, c.Kind, c.Name}, float64(c.HeldBytes))
			raise(series{failing, c.Kind, c.Name}, one[c.Problem != nil && c.Problem.Ongoing])
		}
	}
	return values
}

// Metrics returns the agent's metrics, for an HTTP handler.
func (a *Agent) Metrics() prometheus.Gatherer { return a.metrics.registry }
