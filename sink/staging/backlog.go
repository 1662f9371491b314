package staging

import (
	"sync"
	"time"

	"millrace/component"
)

// backlog tallies the staged files as they were at the last checkpoint.
type backlog struct {
	mu    sync.Mutex
	files map[string]staged
	bytes int64
}

type staged struct {
	events, bytes  int64
	started, holds time.Time
	recovered      bool
}

func (b *backlog) reset(records map[string]*record) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.files, b.bytes = map[string]staged{}, 0
	for id, r := range records {
		b.setLocked(id, r, true)
	}
}

// set notes a file's record, or with nil that it is gone.
func (b *backlog) set(id string, r *record) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.setLocked(id, r, false)
}

func (b *backlog) setLocked(id string, r *record, recovered bool) {
	b.bytes -= b.files[id].bytes
	if delete(b.files, id); r != nil {
		f := staged{events: r.Events, bytes: r.Size, started: r.Started, recovered: recovered}
		if r.Holds {
			f.holds = r.End
		}
		b.files[id] = f
		b.bytes += r.Size
	}
}

func (b *backlog) size() (bytes int64, files int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.bytes, len(b.files)
}

func (b *backlog) each(use func(staged)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, f := range b.files {
		use(f)
	}
}

func (b *backlog) status() (total component.Status) {
	b.each(func(f staged) {
		total.Events, total.Bytes, total.Since = total.Events+f.events, total.Bytes+f.bytes, earlier(total.Since, f.started)
	})
	return total
}

// firstHeld returns the end of the first bucket that a staged file keeps from being complete, or zero.
func (b *backlog) firstHeld() (first time.Time) {
	b.each(func(f staged) { first = earlier(first, f.holds) })
	return first
}

func (b *backlog) holdsRecovered() (found bool) {
	b.each(func(f staged) { found = found || f.recovered })
	return found
}

// earlier treats the zero time as none.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
