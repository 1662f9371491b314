package staging

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"millrace/component"
	"millrace/event"
	"millrace/sink"
	"millrace/sink/catalog"
)

const registrationPrefix = "writer/"

// registration is the ledger's record of a root at which this sink is a writer.
type registration struct {
	Endpoint string         `json:"endpoint"`
	Root     string         `json:"root"`
	Layout   catalog.Layout `json:"layout"`
	Name     string         `json:"name"`
	Passing  bool           `json:"passing,omitempty"` // by a run with Once, which leaves at its end
	Made     bool           `json:"made,omitempty"`    // the store is known to have it
	Passed   time.Time      `json:"passed,omitzero"`   // events of buckets that end by then are late
}

func (r *registration) key() string {
	return registrationPrefix + r.Endpoint + r.Root + " " + r.Layout.Template
}

// watermarks tells the root how far this sink has come. One task at a time does the telling.
type watermarks struct {
	input    event.Watermark // at the last checkpoint
	own      *registration
	outdated []*registration // from earlier configurations
	spans    *catalog.Calendar

	mu     sync.Mutex
	busy   bool
	told   event.Watermark // with the watermark as its Time
	marked time.Time
}

// WantsWatermarks implements sink.Watermarked.
func (s *Sink) WantsWatermarks() bool { return s.Layout != nil }

// Advance implements sink.Watermarked.
func (s *Sink) Advance(mark event.Watermark) { s.marks.input = mark }

// passed returns the time by which a bucket must have ended for its events to be late now.
func (s *Sink) passed() time.Time {
	if s.Layout == nil {
		return time.Now().Add(-s.Lateness)
	}
	m := &s.marks
	m.mu.Lock()
	defer m.mu.Unlock()
	passed := m.input.Time.Add(-s.Lateness)
	if s.shipping && (len(m.told.Held) == 0 || !slices.Equal(m.told.Held, m.input.Held)) { // the root has spoken of other partitions
		return passed
	}
	return slices.MaxFunc([]time.Time{passed, m.marked}, time.Time.Compare)
}

var errRegistering = component.WithRemedy(errors.New("the sink has yet to register under its root, and reads nothing before that"), "see to the store")

func (s *Sink) awaitRegistration() error {
	s.marks.mu.Lock()
	defer s.marks.mu.Unlock()
	if s.marks.own != nil && !s.marks.own.Made {
		return errRegistering
	}
	return nil
}

func (s *Sink) recoverWatermarks() (tasks []sink.Task, err error) {
	m := &s.marks
	m.input, m.told, m.own, m.outdated, m.busy = event.Watermark{}, event.Watermark{}, nil, nil, false
	stored, err := component.Records[registration](s.env.State.Load(), registrationPrefix)
	if err != nil {
		return nil, err
	}
	if s.Layout != nil {
		if m.spans, err = catalog.NewCalendar(catalog.Root{}, *s.Layout); err != nil {
			return nil, err
		}
	}
	if s.Layout != nil && !s.shipping { // a collector speaks for partitions, not for itself
		host, _ := os.Hostname()
		m.own = &registration{Endpoint: s.Endpoint, Root: s.Root, Layout: *s.Layout, Name: host + "." + s.env.ID, Passing: s.env.Once}
	}
	for _, key := range slices.Sorted(maps.Keys(stored)) {
		if r := stored[key]; m.own == nil || r.key() != m.own.key() {
			m.outdated = append(m.outdated, r)
		} else {
			m.own.Name, m.own.Passing, m.marked = r.Name, r.Passing && s.env.Once, r.Passed
			m.own.Made = r.Made && r.Passing == m.own.Passing && r.Layout == m.own.Layout
		}
	}
	if m.own == nil || m.own.Made {
		return nil, nil
	}
	return s.bookkeeping(s.register), nil
}

func (s *Sink) bookkeeping(run func(context.Context) error) []sink.Task {
	m := &s.marks
	m.busy = true
	return []sink.Task{{Destination: s.Endpoint + catalog.Root{Path: s.Root}.Book(), Run: func(ctx context.Context) error {
		err := run(ctx)
		m.mu.Lock()
		defer m.mu.Unlock()
		m.busy = err != nil
		return err
	}}}
}

func (s *Sink) calendar(endpoint, root string, layout catalog.Layout) (*catalog.Calendar, error) {
	books, err := s.stores.root(endpoint, root)
	if err != nil {
		return nil, err
	}
	return catalog.NewCalendar(books, layout)
}

func about(mark event.Watermark) catalog.About {
	host, _ := os.Hostname()
	return catalog.About{Host: host, HeldBy: mark.HeldBy}
}

func (s *Sink) register(ctx context.Context) error {
	m, own := &s.marks, *s.marks.own
	c, err := s.calendar(s.Endpoint, s.Root, *s.Layout)
	if err == nil { // first, so that a crash cannot leave a name in the store that the ledger has forgotten
		err = s.env.State.Commit(component.Put(own.key(), own))
	}
	if err != nil {
		return err
	}
	roster, err := c.Register(ctx, []string{own.Name}, about(event.Watermark{}), own.Passing)
	if own.Made = true; err == nil {
		err = s.env.State.Commit(component.Put(own.key(), own))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.own.Made, m.marked = err == nil, roster.Marked
	return err
}

// watermark is the input's, less the lateness, and short of the end of any bucket with a file yet to be published.
func (s *Sink) watermark(input event.Watermark) event.Watermark {
	input.Time = input.Time.Add(-s.Lateness)
	if held := s.backlog.firstHeld(); !held.IsZero() && !input.Time.Before(held) {
		input.Time = held.Add(-time.Millisecond)
	}
	return input
}

// watermarkTasks returns what there is to tell the root after a checkpoint.
func (s *Sink) watermarkTasks() []sink.Task {
	m := &s.marks
	m.mu.Lock()
	defer m.mu.Unlock()
	input := m.input
	switch {
	case s.ending && s.env.Once && s.Layout != nil && !s.shipping:
		return s.bookkeeping(func(ctx context.Context) error { return s.finishOnce(ctx, input) })
	case m.busy || s.ending:
	case len(m.outdated) > 0 && !s.backlog.holdsRecovered():
		old := m.outdated[0]
		m.outdated = m.outdated[1:]
		return s.bookkeeping(func(ctx context.Context) error { return s.leave(ctx, old, false) })
	case s.Layout == nil:
	case input.Ended && !s.env.Once && m.own != nil: // it has no source any more
		m.outdated, m.own = append(m.outdated, m.own), nil
	case m.own != nil || s.shipping && len(input.Held) > 0:
		mark := s.watermark(input)
		fresh := !slices.Equal(mark.All, m.told.All) || !slices.Equal(mark.Held, m.told.Held) || mark.HeldBy != m.told.HeldBy
		if fresh || mark.Time.Unix() > 0 && (m.told.Time.Unix() <= 0 || !mark.Time.Before(m.spans.At(m.told.Time).End)) {
			return s.bookkeeping(func(ctx context.Context) error { return s.tell(ctx, mark) })
		}
	}
	return nil
}

func (s *Sink) tell(ctx context.Context, mark event.Watermark) error {
	m := &s.marks
	c, err := s.calendar(s.Endpoint, s.Root, *s.Layout)
	if err != nil {
		return err
	}
	writers, all := mark.Held, mark.All
	if !s.shipping {
		writers, all = []string{m.own.Name}, nil
	}
	if !slices.Equal(mark.All, m.told.All) || m.told.Time.IsZero() {
		if _, err := c.Register(ctx, all, about(event.Watermark{}), s.env.Once && !s.shipping); err != nil {
			return err
		}
	}
	roster, err := c.Advance(ctx, writers, mark.Time, about(mark))
	slowest := slices.MinFunc(writers, func(a, b string) int { return roster.Watermarks[a].Compare(roster.Watermarks[b]) })
	passed := slices.MaxFunc([]time.Time{roster.Marked, roster.Watermarks[slowest]}, time.Time.Compare)
	if err == nil && !s.shipping {
		own := *m.own
		own.Passed = passed
		err = s.env.State.Commit(component.Put(own.key(), own))
	}
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.told, m.marked = mark, passed
	return nil
}

// finishOnce waits for the last files of a run with Once. Then the writer leaves, if it is not a daemon's.
func (s *Sink) finishOnce(ctx context.Context, input event.Watermark) error {
	for _, files := s.backlog.size(); files > 0; _, files = s.backlog.size() {
		select {
		case <-time.After(5 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if s.marks.own.Passing {
		return s.leave(ctx, s.marks.own, true)
	}
	return s.tell(ctx, s.watermark(input))
}

// leave ends a registration. At a root that is no longer configured, and may be gone for good, one try is enough.
func (s *Sink) leave(ctx context.Context, r *registration, insist bool) error {
	c, err := s.calendar(r.Endpoint, r.Root, r.Layout)
	if err == nil {
		_, err = c.Retire(ctx, r.Name)
	}
	if err != nil && (insist || ctx.Err() != nil) {
		return err
	}
	if err != nil && r.Made {
		s.env.Log.Warn(fmt.Sprintf("still registered at an earlier root, whose buckets will wait for this writer; run: millrace retire %s%s %s",
			r.Endpoint, r.Root, r.Name), "error", err)
	}
	return s.env.State.Commit(event.Change{Key: r.key()})
}
