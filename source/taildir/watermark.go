package taildir

import (
	"slices"
	"time"

	"millrace/event"
)

// progress finds the time up to which every log has been read.
type progress struct {
	through time.Time

	// A scan at the time next found these files with bytes to read.
	next   time.Time
	owed   []end
	losses int
}

type end struct {
	node *node
	size int64
}

// noteEnds starts on the next watermark, after a scan that began at the given time.
func (t *tailer) noteEnds(scanned time.Time) {
	p := &t.progress
	if t.settleEnds(); !p.next.IsZero() || t.problem != nil {
		return
	}
	for _, c := range t.cursors.all {
		if c.node == nil && !c.Settled && !t.env.Once { // its file may yet turn up, with more in it
			return
		}
	}
	p.next, p.losses, p.owed = scanned, t.cursors.losses, nil
	for _, n := range t.nodes {
		if !n.behind.IsZero() {
			p.owed = append(p.owed, end{n, n.size})
		}
	}
}

func (t *tailer) settleEnds() {
	p := &t.progress
	if p.next.IsZero() {
		return
	}
	if p.losses != t.cursors.losses { // what was owed may be in another file now
		p.next, p.owed = time.Time{}, nil
		return
	}
	// Only the last is looked at each time, so that a long list costs nothing for each batch.
	for len(p.owed) > 0 && p.owed[len(p.owed)-1].reached() {
		p.owed = slices.Delete(p.owed, len(p.owed)-1, len(p.owed))
	}
	if len(p.owed) == 0 {
		p.through, p.next = p.next, time.Time{}
	}
}

func (e end) reached() bool {
	n := e.node
	return !n.followed() || n.behind.IsZero() || n.isCopy || !n.gzip && n.cursor.Offset >= e.size
}

// Watermark implements source.Watermarker.
func (t *tailer) Watermark() event.Watermark {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.settleEnds()
	return event.Watermark{Time: t.progress.through}
}
