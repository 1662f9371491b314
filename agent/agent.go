package agent

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"millrace/component"
	"millrace/internal/fsys"
	"millrace/internal/ledger"
)

// Options are the settings that do not come from the configuration.
type Options struct {
	StateDir string // overrides the plan's, and the default
	Once     bool   // treat the inputs as finished
	Log      *slog.Logger
	Version  string

	disk fsys.FS // for tests
}

// Agent is a running plan.
type Agent struct {
	options Options
	log     *slog.Logger
	disk    fsys.FS
	dir     string
	started time.Time
	ledger  *ledger.Ledger
	stateID string
	release []func() error // the lock and the control socket

	metrics    *metrics
	summary    summary
	progress   atomic.Int64 // when a checkpoint or a task last got somewhere
	reload     trouble
	broken     trouble // a failed reload could not be undone
	rejectTaps atomic.Pointer[[]*tap]

	changing sync.Mutex // held by Reload and Stop
	stopped  bool
	current  atomic.Pointer[arrangement]
	counted  map[string]bool // the parts whose stored events have been counted in
}

// arrangement is what runs at one time. A reload replaces it.
type arrangement struct {
	plan  *Plan
	parts []*part
	flows []*flow
}

// Start locks the plan's state directory and starts its flows. It waits, until
// ctx ends, only if the disk is too full to begin.
func Start(ctx context.Context, plan *Plan, options Options) (_ *Agent, err error) {
	dir, err := chooseStateDir(plan, options)
	if err != nil {
		return nil, err
	}
	if err := plan.checkStateIsNoInput(dir); err != nil {
		return nil, err
	}
	unlock, err := lockStateDir(dir, plan)
	if err != nil {
		return nil, err
	}
	if err := checkUser(dir, os.Geteuid()); err != nil {
		return nil, errors.Join(err, unlock())
	}
	a, err := newAgent(dir, plan, options)
	if err != nil {
		return nil, errors.Join(err, unlock())
	}
	a.release = append(a.release, unlock)
	defer func() {
		if err != nil {
			err = errors.Join(err, a.Stop(0))
		}
	}()

	var retry backoff
	for err = a.arrange(plan, true); isDiskFull(err) && !options.Once; err = a.arrange(plan, true) {
		a.log.Error("cannot start until the state directory's disk has room", "error", err)
		if !retry.wait(ctx) {
			return nil, err
		}
	}
	if err == nil {
		err = a.serveControl()
	}
	if err != nil {
		return nil, err
	}
	a.log.Info("started", "agent", plan.Name, "version", options.Version, "stateDir", dir)
	return a, nil
}

func isDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// newAgent opens the state in dir. Nothing runs yet.
func newAgent(dir string, plan *Plan, options Options) (a *Agent, err error) {
	a = &Agent{options: options, log: options.Log, disk: options.disk, dir: dir, started: time.Now(), counted: map[string]bool{}}
	if a.disk == nil {
		a.disk = fsys.OS{}
	}
	if options.Once {
		a.summary.buckets = map[string]BucketCount{}
	}
	a.current.Store(&arrangement{plan: plan})
	a.metrics = newMetrics(a)
	a.noteProgress()
	if a.ledger, err = ledger.Open(a.disk, dir); err != nil {
		return nil, err
	}
	if a.ledger.Torn {
		a.log.Warn("the ledger's last transaction was cut short by a crash; going on from the one before")
	}
	return a, nil
}

func (a *Agent) noteProgress() { a.progress.Store(time.Now().UnixNano()) }

func (a *Agent) envFor(p *part, space string) component.Env {
	return component.Env{
		Log: a.log.With(p.kind, p.name), Disk: a.disk, State: a.ledger.Space(space), Dir: filepath.Join(a.dir, space),
		ID: a.stateID + "-" + p.id, Once: a.options.Once,
		Counter: func(name, help string) prometheus.Counter { return a.metrics.counter(p, name, help) },
	}
}

// A flow that a reload replaces may go on publishing for this long. Its successor does the rest.
const handOverTime = time.Second

// arrange makes plan the one in force. Parts and flows that it does not change are left as they are.
// After an error the parts that were to be replaced may be closed.
func (a *Agent) arrange(plan *Plan, start bool) error {
	old := a.current.Load()
	parts, _, err := a.assignState(plan)
	if err != nil {
		return err
	}
	for i, p := range parts {
		if k := slices.IndexFunc(old.parts, p.sameAs); k >= 0 {
			parts[i] = old.parts[k]
		}
	}
	flows := wire(parts)
	for i, f := range flows {
		if k := slices.IndexFunc(old.flows, f.sameAs); k >= 0 {
			flows[i] = old.flows[k]
		}
	}

	kept := &arrangement{old.plan, common(old.parts, parts), common(old.flows, flows)}
	_ = stopFlows(without(old.flows, flows), handOverTime) // what is unfinished is in the ledger
	a.current.Store(kept)
	a.closeParts(without(old.parts, parts))

	// Again, because the stopped flows have had their last word in the ledger.
	final, changes, err := a.assignState(plan)
	if err != nil {
		return err
	}
	for _, p := range final {
		if !slices.ContainsFunc(parts, p.sameAs) {
			parts = append(parts, p) // a sink that was removed, and has only now staged something
			flows = append(flows, wire([]*part{p})...)
		}
	}
	if err := a.ledger.Commit(changes...); err != nil {
		return err
	}
	fresh := without(parts, old.parts)
	for _, p := range fresh {
		if err := a.open(p); err != nil {
			a.closeParts(fresh)
			return err
		}
	}
	for _, p := range fresh {
		if !a.counted[p.id] && (p.kind == kindSink || p.isLocalChannel()) {
			a.counted[p.id] = true
			p.meter.eventsIn.Add(float64(p.status().Events)) // from an earlier run
		}
		if start {
			p.runInBackground()
		}
	}
	for _, f := range without(flows, old.flows) {
		if f.agent = a; start {
			f.start()
		}
	}
	a.current.Store(&arrangement{plan, parts, flows})
	return nil
}

func (a *Agent) closeParts(parts []*part) {
	for _, p := range parts {
		if err := p.close(); err != nil {
			a.log.Warn("a component did not close cleanly", p.kind, p.name, "error", err)
		}
	}
}

// stopFlows ends the flows with a last checkpoint, and lets them publish for the given time.
func stopFlows(flows []*flow, patience time.Duration) (err error) {
	for _, f := range flows {
		f.stopInputs()
		defer time.AfterFunc(patience, f.abort).Stop()
	}
	for _, f := range flows {
		<-f.done
		if f.abort(); f.err != nil && !errors.Is(f.err, context.Canceled) {
			err = errors.Join(err, fmt.Errorf("flow %s: %w", f.name, f.err))
		}
	}
	return err
}

// Stop makes a last checkpoint, publishes for at most the given time, and releases
// the state directory. What is left is safe there for the next start.
func (a *Agent) Stop(patience time.Duration) (err error) {
	a.changing.Lock()
	defer a.changing.Unlock()
	a.stopped = true
	now := a.current.Load()
	if err := stopFlows(now.flows, patience); err != nil {
		a.log.Warn("no last checkpoint; the next start reads those events again", "error", err)
	}
	for _, p := range now.parts {
		if left := p.status(); p.kind == kindSink && left.Events > 0 {
			p.env.Log.Warn("staged events are not published yet; the next start goes on with them", "events", left.Events)
		}
	}
	a.closeParts(now.parts)
	if err := a.ledger.Close(); err != nil {
		a.log.Warn("the ledger was not tidied", "error", err)
	}
	for _, release := range slices.Backward(a.release) {
		err = errors.Join(err, release())
	}
	return err
}
