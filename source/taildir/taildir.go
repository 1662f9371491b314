package taildir

import (
	"context"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/client_golang/prometheus"

	"millrace/component"
	"millrace/event"
	"millrace/internal/fsys"
	"millrace/source"
)

type tailer struct {
	settings

	env            component.Env
	gaps, gapBytes prometheus.Counter
	ready          chan struct{}
	durable        atomic.Int64 // the number of the last batch that is

	mu       sync.Mutex
	resumed  bool
	nowKnown []event.Change // what to remember of Flume's position file, once it has been acted on
	batches  int64
	nodes    map[fsys.ID]*node
	byPath   map[string]*node
	open     []*node
	maxOpen  int
	queue    []*node
	cursors  cursors
	schedule schedule
	progress progress
	folders  []string // that the last scan listed
	problem  error    // of the last scan
}

func (t *tailer) Open(env component.Env) error {
	t.env, t.ready, t.nodes, t.maxOpen = env, make(chan struct{}, 1), map[fsys.ID]*node{}, descriptorBudget()
	t.gaps = env.Counter(component.Gaps, component.GapsHelp)
	t.gapBytes = env.Counter("gap_bytes", "Bytes known to be in those gaps.")
	return t.loadFlumePositions()
}

func (t *tailer) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(t.open) > 0 {
		t.closeNode(t.open[0])
	}
	if !t.resumed {
		return nil
	}
	if err := t.handBackToFlume(); err != nil {
		t.env.Log.Warn("Flume's position file is not brought up to date, which matters only for a return to Flume", "positionFile", t.positionFile, "error", err)
	}
	return nil
}

// Resume keeps the nodes, and with them the descriptors of deleted files.
func (t *tailer) Resume(context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closeSpent()
	first := !t.resumed
	t.resumed, t.queue, t.progress = false, nil, progress{}
	for _, n := range t.nodes {
		n.reading = reading{}
	}
	state := t.env.State.Load()
	if err := t.cursors.load(state, t.groupOf); err != nil {
		return err
	}
	fresh, changes, err := t.dateGroups(state)
	if err != nil {
		return err
	}
	t.rescan()
	if len(fresh)+len(t.flumePositions) > 0 {
		t.takeOverFromFlume()
		t.skipExisting(fresh)
		t.rescan()
	}
	// No batch is under way, so this need not wait for a checkpoint.
	if err := t.env.State.Commit(slices.Concat(changes, t.nowKnown, t.cursors.changes())...); err != nil {
		return err
	}
	t.resumed, t.flumePositions, t.nowKnown = true, nil, nil
	if first {
		t.logBacklog()
	}
	return nil
}

func (t *tailer) logBacklog() {
	files := 0
	for _, n := range t.nodes {
		if n.followed() {
			files++
		}
	}
	if files == 0 && t.problem == nil {
		t.env.Log.Warn("no file matches yet; the last part of a pattern is a regular expression for the whole name", "patterns", t.Places())
		return
	}
	t.env.Log.Info("following files", "files", files, "backlog", humanize.IBytes(uint64(t.statusLocked().Bytes)))
}

func (t *tailer) Read(_ context.Context, b *event.Batch) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.refresh(); len(t.queue) > 0 && len(b.Events) == 0; {
		t.readNext(b)
		if t.schedule.urgent {
			t.rescan()
		}
	}
	read := len(b.Events) > 0
	b.Compact()
	if !read && t.env.Once {
		t.settleLost()
	}
	b.Position = t.cursors.changes()
	switch {
	case read || len(b.Position) > 0:
		t.batches++
		number := t.batches
		b.OnDurable = func() { t.durable.Store(number) }
		return nil
	case t.env.Once:
		return io.EOF
	}
	return source.ErrIdle
}

func (t *tailer) Wait(ctx context.Context) {
	select {
	case <-t.ready:
	case <-ctx.Done():
	}
}

// Status implements component.Reporter.
func (t *tailer) Status() component.Status {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.statusLocked()
}

func (t *tailer) statusLocked() component.Status {
	status := component.Status{Problem: t.problem}
	for _, n := range t.nodes {
		if n.unlisted {
			status.HeldBytes += n.size
		}
		if !n.followed() {
			continue
		}
		if n.err != nil {
			status.Problem = n.err
		}
		if !n.behind.IsZero() && !n.isCopy {
			status.Bytes += n.unread()
			if status.Since.IsZero() || n.behind.Before(status.Since) {
				status.Since = n.behind
			}
		}
	}
	return status
}

// sortedNodes gives the same order on every run, so that a simulated fault can be replayed.
func (t *tailer) sortedNodes(keep func(*node) bool) []*node {
	nodes := slices.DeleteFunc(slices.Collect(maps.Values(t.nodes)), func(n *node) bool { return !keep(n) })
	slices.SortFunc(nodes, readingOrder)
	return nodes
}

// settleTime is how long a rotated or deleted file must be quiet to count as finished.
const settleTime = 5 * time.Second
