package agent

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"millrace/component"
	"millrace/event"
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

// load is an amount of events.
type load struct{ events, bytes int64 }

func loadOf(b *event.Batch) load { return load{int64(len(b.Events)), b.BodyBytes()} }

// tally holds counts back until their checkpoint, so that events that are read again after a failure count once.
type tally map[*part]*counts

type counts struct {
	in, out  load
	filtered int64
	rejected map[string]int64
}

func (t tally) of(p *part) *counts {
	if t[p] == nil {
		t[p] = &counts{rejected: map[string]int64{}}
	}
	return t[p]
}

func (t tally) count(p *part, in, out load) {
	c := t.of(p)
	c.in, c.out = load{c.in.events + in.events, c.in.bytes + in.bytes}, load{c.out.events + out.events, c.out.bytes + out.bytes}
}

func (t tally) countRejects(p *part, rejects []event.Reject) {
	for i := range rejects {
		t.of(p).rejected[rejects[i].Reason]++
	}
}

// countStages counts what a batch's source and interceptors did.
func (t tally) countStages(j *job) {
	p, first := j.input.part, j.stages[0]
	read := load{first.events + first.rejected, first.bytes}
	if p.isLocalChannel() {
		read = load{} // counted when they were written
	}
	t.count(p, read, first.load)
	rejects := j.batch.Rejects
	for i, s := range j.stages {
		if i > 0 {
			p = j.input.part.chain[i-1]
			t.count(p, j.stages[i-1].load, s.load)
			t.of(p).filtered += j.stages[i-1].events - s.events - s.rejected
		}
		t.countRejects(p, rejects[:s.rejected])
		rejects = rejects[s.rejected:]
	}
}

func (a *Agent) apply(t tally) {
	for p, c := range t {
		p.meter.eventsIn.Add(float64(c.in.events))
		p.meter.bytesIn.Add(float64(c.in.bytes))
		p.meter.eventsOut.Add(float64(c.out.events))
		p.meter.bytesOut.Add(float64(c.out.bytes))
		p.meter.filtered.Add(float64(c.filtered))
		for reason, n := range c.rejected {
			a.metrics.rejected.WithLabelValues(p.kind, p.name, reason).Add(float64(n))
			a.summary.addRejects(p, reason, n)
		}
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
	gauge := func(d *prometheus.Desc, value float64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, value, labels...)
	}
	one := map[bool]float64{true: 1}
	status, named := g.agent.Status(), map[string]bool{}
	for _, f := range status.Flows {
		if !named[f.Name] {
			named[f.Name] = true
			gauge(flowPaused, one[f.State == Paused], f.Name)
		}
	}
	for _, c := range status.Components() {
		gauge(pendingEvents, float64(c.PendingEvents), c.Kind, c.Name)
		gauge(pendingBytes, float64(c.PendingBytes), c.Kind, c.Name)
		gauge(pendingAge, c.PendingSeconds, c.Kind, c.Name)
		gauge(lagEvents, float64(c.LagEvents), c.Kind, c.Name)
		gauge(heldBytes, float64(c.HeldBytes), c.Kind, c.Name)
		gauge(failing, one[c.Problem != nil && c.Problem.Ongoing], c.Kind, c.Name)
	}
}

// Metrics returns the agent's metrics, for an HTTP handler.
func (a *Agent) Metrics() prometheus.Gatherer { return a.metrics.registry }

func secondsSince(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return max(0, time.Since(t).Seconds())
}
