package agent

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"millrace/sink"
)

// Summary is what a run has done.
type Summary struct {
	// Read and Delivered count the events that entered and left the agent.
	Read, Delivered, Filtered, Rejected int64

	Buckets []BucketCount // only for a run with Once, since a daemon's list would grow for ever
	Rejects []RejectCount
}

// BucketCount is what was published to one folder.
type BucketCount struct {
	Destination          string
	Events, Files, Bytes int64
}

// RejectCount is how many events one component rejected for one reason.
type RejectCount struct {
	Kind, Component, Reason string
	Events                  int64
}

type summary struct {
	mu      sync.Mutex
	buckets map[string]BucketCount // nil if they are not wanted
	rejects []RejectCount
}

func (s *summary) addFile(t sink.Task) {
	if t.Reached != nil {
		t.Destination = t.Reached()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if b := s.buckets[t.Destination]; s.buckets != nil {
		s.buckets[t.Destination] = BucketCount{t.Destination, b.Events + t.Events, b.Files + 1, b.Bytes + t.Bytes}
	}
}

func (s *summary) addRejects(p *part, reason string, events int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, r := range s.rejects {
		if r.Kind == p.kind && r.Component == p.name && r.Reason == reason {
			s.rejects[i].Events += events
			return
		}
	}
	s.rejects = append(s.rejects, RejectCount{p.kind, p.name, reason, events})
}

func (s *summary) rejectedBy(p *part) (events int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.rejects {
		if r.Kind == p.kind && r.Component == p.name {
			events += r.Events
		}
	}
	return events
}

// Summary returns what the agent has done since it started.
func (a *Agent) Summary() (sum Summary) {
	now := a.current.Load()
	for _, p := range withChain(now.parts) {
		in, out, rejected := valueOf(p.meter.eventsIn), valueOf(p.meter.eventsOut), a.summary.rejectedBy(p)
		sum.Filtered += valueOf(p.meter.filtered)
		sum.Rejected += rejected
		filled, drained := now.plan.attached(p, kindSource), now.plan.attached(p, kindSink)
		switch channel := p.kind == kindChannel; {
		case p.kind == kindSource:
			sum.Read += in
		case channel && drained && !filled: // it stands in for a source
			sum.Read += out + rejected
		case p.kind == kindSink, channel && filled && !drained && !p.isLocalChannel():
			sum.Delivered += out
		}
	}
	s := &a.summary
	s.mu.Lock()
	defer s.mu.Unlock()
	sum.Buckets = slices.SortedFunc(maps.Values(s.buckets), func(a, b BucketCount) int { return cmp.Compare(a.Destination, b.Destination) })
	sum.Rejects = slices.SortedFunc(slices.Values(s.rejects), func(a, b RejectCount) int {
		return cmp.Or(cmp.Compare(a.Component, b.Component), cmp.Compare(a.Reason, b.Reason))
	})
	return sum
}
