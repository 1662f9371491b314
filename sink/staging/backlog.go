package staging

import (
	"sync"

	"millrace/component"
)

// backlog tallies the staged files that the ledger holds.
type backlog struct {
	mu    sync.Mutex
	files map[string]component.Status
	bytes int64
}

func (b *backlog) reset(records map[string]*record) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.files, b.bytes = map[string]component.Status{}, 0
	for id, r := range records {
		b.setLocked(id, r)
	}
}

// set notes a file's record, or with nil that it is gone.
func (b *backlog) set(id string, r *record) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.setLocked(id, r)
}

func (b *backlog) setLocked(id string, r *record) {
	b.bytes -= b.files[id].Bytes
	if delete(b.files, id); r != nil {
		b.files[id] = component.Status{Events: r.Events, Bytes: r.Size, Since: r.Started}
		b.bytes += r.Size
	}
}

func (b *backlog) size() (bytes int64, files int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.bytes, len(b.files)
}

func (b *backlog) status() component.Status {
	b.mu.Lock()
	defer b.mu.Unlock()
	total := component.Status{Bytes: b.bytes}
	for _, f := range b.files {
		if total.Events += f.Events; total.Since.IsZero() || f.Since.Before(total.Since) {
			total.Since = f.Since
		}
	}
	return total
}
