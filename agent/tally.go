package agent

import "millrace/event"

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
