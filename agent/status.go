package agent

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"millrace/component"
)

// Status is how an agent is doing. It is what `millrace status --json` prints.
type Status struct {
	Agent    string       `json:"agent"`
	Version  string       `json:"version"`
	PID      int          `json:"pid"`
	Config   string       `json:"config"`
	StateDir string       `json:"stateDir"`
	Started  time.Time    `json:"started"`
	Reload   *Problem     `json:"reloadProblem,omitempty"`
	Flows    []FlowStatus `json:"flows"`
}

// The states of a flow. A failing one still takes events, but a component of it has a problem.
const (
	Running = "running"
	Failing = "failing"
	Paused  = "paused"
)

// FlowStatus is one flow: sources and sinks that share a checkpoint.
type FlowStatus struct {
	Name          string            `json:"name"`
	State         string            `json:"state"`
	BehindBytes   int64             `json:"behindBytes"`
	BehindEvents  int64             `json:"behindEvents,omitempty"` // if the input can count them
	BehindSeconds float64           `json:"behindSeconds"`
	StagedEvents  int64             `json:"stagedEvents"`
	StagedBytes   int64             `json:"stagedBytes"`
	Problem       *Problem          `json:"problem,omitempty"`
	Components    []ComponentStatus `json:"components"`
}

// ComponentStatus is one component's counts since the agent started, and what waits in it.
type ComponentStatus struct {
	Kind           string   `json:"kind"`
	Name           string   `json:"name"`
	Type           string   `json:"type"`
	EventsIn       int64    `json:"eventsIn"`
	EventsOut      int64    `json:"eventsOut"`
	BytesIn        int64    `json:"bytesIn"`
	BytesOut       int64    `json:"bytesOut"`
	Filtered       int64    `json:"filtered"`
	Rejected       int64    `json:"rejected"`
	PendingEvents  int64    `json:"pendingEvents"`
	PendingBytes   int64    `json:"pendingBytes"`
	PendingSeconds float64  `json:"pendingSeconds"`
	LagEvents      int64    `json:"lagEvents,omitempty"`
	HeldBytes      int64    `json:"heldBytes,omitempty"`
	Problem        *Problem `json:"problem,omitempty"`
}

// Problem is an error that goes on, or else the last one.
type Problem struct {
	Error   string    `json:"error"`
	Remedy  string    `json:"remedy"`
	Since   time.Time `json:"since,omitzero"`
	Ongoing bool      `json:"ongoing"`
}

func problemOf(i incident, ongoing bool) *Problem {
	if i.err == nil {
		return nil
	}
	p := &Problem{Error: i.err.Error(), Remedy: remedyFor(i.err), Since: i.since, Ongoing: ongoing}
	p.Error = strings.Replace(p.Error, "; "+p.Remedy, "", 1)
	return p
}

func remedyFor(err error) string {
	switch remedy := component.Remedy(err); {
	case remedy != "":
		return remedy
	case isDiskFull(err):
		return "free some space on that disk; the agent goes on by itself"
	case errors.Is(err, os.ErrPermission):
		return "let the agent's user write there; under systemd, also add the folder to ReadWritePaths"
	}
	return "the agent keeps trying; `millrace check --connect` tests each dependency"
}

// graver returns the problem to show of two: one that goes on, or else the later.
func graver(a, b *Problem) *Problem {
	if a == nil || b != nil && (b.Ongoing && !a.Ongoing || !a.Ongoing && b.Since.After(a.Since)) {
		return b
	}
	return a
}

// Status returns the agent's present state.
func (a *Agent) Status() Status {
	now := a.current.Load()
	status := Status{Agent: now.plan.Name, Version: a.options.Version, PID: os.Getpid(), Config: now.plan.Config, StateDir: a.dir, Started: a.started}
	if reload, failed := a.reload.worst(anyKey); failed {
		status.Reload = problemOf(reload, true)
	}
	for _, f := range now.flows {
		status.Flows = append(status.Flows, f.status())
	}
	return status
}

func (f *flow) status() FlowStatus {
	own, ongoing := f.trouble.worst(anyKey)
	status := FlowStatus{Name: f.name, State: Running, Problem: problemOf(own, ongoing)}
	for _, p := range withChain(f.parts) {
		c := f.statusOf(p)
		if status.Problem == nil || !status.Problem.Ongoing {
			if worse := graver(status.Problem, c.Problem); worse != status.Problem {
				named := *worse
				named.Error, status.Problem = fmt.Sprintf("%v: %s", p, worse.Error), &named
			}
		}
		if culprit, ok := errors.AsType[*fault](own.err); ok && ongoing && culprit.part == p {
			c.Problem = problemOf(incident{culprit.err, own.since}, true)
		}
		if slices.ContainsFunc(f.inputs, func(in *input) bool { return in.part == p }) {
			status.BehindEvents += c.LagEvents
			status.BehindBytes, status.BehindSeconds = status.BehindBytes+c.PendingBytes, max(status.BehindSeconds, c.PendingSeconds)
		} else if p.kind == kindChannel && p.sink == nil {
			status.BehindBytes += c.PendingBytes // read, but not yet safe
		} else if p.sink != nil {
			status.StagedEvents, status.StagedBytes = status.StagedEvents+c.PendingEvents, status.StagedBytes+c.PendingBytes
		}
		status.Components = append(status.Components, c)
	}
	if ongoing && !f.accepting.Load() {
		status.State = Paused
	} else if status.Problem != nil && status.Problem.Ongoing {
		status.State = Failing
	}
	return status
}

func (f *flow) statusOf(p *part) ComponentStatus {
	waiting := p.status()
	if p.kind == kindChannel && p.sink == nil {
		waiting.Bytes = f.buffered.Load()
	}
	return ComponentStatus{
		Kind: p.kind, Name: p.name, Type: p.typeName,
		EventsIn: valueOf(p.meter.eventsIn), EventsOut: valueOf(p.meter.eventsOut),
		BytesIn: valueOf(p.meter.bytesIn), BytesOut: valueOf(p.meter.bytesOut),
		Filtered: valueOf(p.meter.filtered), Rejected: f.agent.summary.rejectedBy(p),
		PendingEvents: waiting.Events, PendingBytes: waiting.Bytes, PendingSeconds: secondsSince(waiting.Since),
		LagEvents: waiting.Lag, HeldBytes: waiting.HeldBytes,
		Problem: graver(problemOf(p.trouble.worst(anyKey)), problemOf(incident{err: waiting.Problem}, true)),
	}
}

func valueOf(c prometheus.Counter) int64 {
	var m dto.Metric
	_ = c.Write(&m) // a counter's Write does not fail
	return int64(m.GetCounter().GetValue())
}

// A flow comes round every second, or after a long call to a sink. One that has not for this long is hung.
const hungAfter = 2 * time.Minute

// Healthy returns an error if a flow is hung, which only a restart can cure.
func (a *Agent) Healthy() error {
	if _, broken := a.broken.worst(anyKey); broken {
		return errors.New("a reload failed, and the flows that it stopped did not start again")
	}
	for _, f := range a.current.Load().flows {
		if silence := time.Since(time.Unix(0, f.heartbeat.Load())); silence > hungAfter {
			return fmt.Errorf("flow %s has made no checkpoint for %v", f.name, silence.Round(time.Second))
		}
	}
	return nil
}

// Ready returns an error unless every flow is taking events.
func (a *Agent) Ready() error {
	for _, f := range a.current.Load().flows {
		if !f.accepting.Load() {
			return fmt.Errorf("flow %s is not taking events; `millrace status` says why", f.name)
		}
	}
	return nil
}

func secondsSince(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return max(0, time.Since(t).Seconds())
}
