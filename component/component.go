// Package component holds what sources, interceptors, channels and sinks have
// in common: how they are registered, and what the agent gives them.
//
// A component's life: its Spec.New reads options and has no side effects, so
// `millrace check` can call it. The agent then calls Open once, uses the
// component, and calls Close once. The agent owns retries, back-off, counting
// and checkpoints. Further abilities are the one-method interfaces below.
package component

import (
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"millrace/event"
	"millrace/internal/fsys"
)

// Component has resources. Sources and sinks are Components; an interceptor may be one.
type Component interface {
	// Open must not wait for the network. An error keeps the agent from starting.
	Open(Env) error
	Close() error
}

// Env is what the agent gives a component.
type Env struct {
	Log   *slog.Logger
	Disk  fsys.FS
	State State
	// Dir is the component's own folder in the state directory. It is not created.
	Dir string
	// ID is unique to this component and state directory, and survives a rename.
	ID string
	// Once is set when the inputs are to be treated as finished.
	Once bool
	// Counter returns the metric millrace_<name>_total, labelled for this component.
	Counter func(name, help string) prometheus.Counter
}

// The counter of events that a component had accepted and cannot pass on.
const (
	LostEvents     = "events_lost"
	LostEventsHelp = "Events that were damaged on disk or whose delivery cannot be confirmed."
)

// The counter of times that a source found unread input gone.
const (
	Gaps     = "gaps"
	GapsHelp = "Times that input was, or may have been, gone before it could be read."
)

// State is a component's part of the ledger.
type State interface {
	// Load returns all that has been committed.
	Load() map[string][]byte
	// Commit stores changes at once, apart from any checkpoint. After an error
	// they may or may not outlive a crash.
	Commit(changes ...event.Change) error
}

// Runner has background work. Run is called after Open, and returns when ctx ends.
type Runner interface {
	Run(ctx context.Context)
}

// Reporter can say how it is doing. Status is called from any goroutine.
type Reporter interface {
	Status() Status
}

// Status is what a component has yet to pass on, and what is in its way.
type Status struct {
	Events, Bytes int64
	MaxBytes      int64     // the most that it may hold; zero for no limit
	Lag           int64     // events that wait at an input, if it can count them
	HeldBytes     int64     // of deleted files that are kept open
	Since         time.Time // when the oldest of it began to wait; zero if nothing waits
	Problem       error
}

// Prober can try its real dependencies, for `millrace check --connect`. Probe
// is called instead of Open and returns findings to show.
type Prober interface {
	Probe(ctx context.Context) ([]string, error)
}

// Retirer knows of writers upstream that hold buckets open, and can strike one off, for
// `millrace retire`. Retire is called instead of Open, and reports whether it knew the name.
type Retirer interface {
	Retire(ctx context.Context, name string) (bool, error)
}

// Locator can name the places that it reads or writes. The agent uses them to
// recognise a component after a rename, and a configuration after a move.
type Locator interface {
	Places() []string
}

// Fingerprinter is an interceptor made from more than its keys, such as a file's
// content. A reload replaces it if its fingerprint has changed.
type Fingerprinter interface {
	Fingerprint() string
}
