package taildir

import (
	"slices"
	"time"
)

const (
	pollInterval = time.Second
	// A scan of many files is slow, so the next one waits for a multiple of what the last one took.
	idleScanFactor, noticedScanFactor = 250, 10
)

// schedule says when the disk is next looked at.
type schedule struct {
	began           time.Time
	scanned, polled time.Time
	cost            time.Duration
	noticed, urgent bool // a name came or went; a read found that the last scan is out of date
}

func (s *schedule) nextScan() time.Time {
	if s.noticed {
		return s.scanned.Add(noticedScanFactor * s.cost)
	}
	return s.scanned.Add(max(pollInterval, idleScanFactor*s.cost))
}

// refresh does whatever is due.
func (t *tailer) refresh() {
	switch now := time.Now(); {
	case t.env.Once:
	case !now.Before(t.schedule.nextScan()):
		t.rescan()
	case now.Sub(t.schedule.polled) >= pollInterval:
		t.poll()
	}
}

func (t *tailer) rescan() {
	start := time.Now()
	t.reconcile()
	if t.schedule.began.IsZero() {
		t.schedule.began = time.Now()
	}
	t.poll()
	for _, n := range t.nodes {
		t.enqueue(n)
	}
	slices.SortFunc(t.queue, readingOrder)
	t.noteEnds(start)

	// An open file can be read to its end even if it is deleted first.
	idle := func(n *node) bool { return n.behind.IsZero() }
	for _, n := range t.queue {
		if n.file == nil && n.followed() {
			if !t.makeRoom(idle) {
				break
			}
			_ = t.openNode(n) // an error comes again when the file is read
		}
	}
	if len(t.open) < t.maxOpen {
		active := t.sortedNodes(func(n *node) bool { return n.file == nil && n.followed() && !t.isIdle(n) })
		for _, n := range active[max(0, len(active)-(t.maxOpen-len(t.open))):] {
			_ = t.openNode(n)
		}
	}
	now := time.Now()
	t.schedule.scanned, t.schedule.cost, t.schedule.noticed, t.schedule.urgent = now, now.Sub(start), false, false
}

func (t *tailer) isIdle(n *node) bool {
	return n.behind.IsZero() && (n.cursor.Done || time.Since(n.changed) > t.idleTimeout)
}

// poll looks at the open files, which are the ones likely to grow.
func (t *tailer) poll() {
	t.schedule.polled = time.Now()
	t.closeSpent()
	var held int64
	for _, n := range slices.Backward(slices.SortedFunc(slices.Values(t.open), readingOrder)) {
		if info, err := n.file.Stat(); err == nil {
			n.observe(info)
		}
		t.enqueue(n)
		switch {
		case n.spentBy != 0:
		case !n.followed() || !n.unlisted && t.isIdle(n):
			t.letGo(n)
		case n.unlisted && (n.behind.IsZero() || n.isCopy) && time.Since(n.changed) >= settleTime:
			n.cursor.Settled = true
			t.lose(n, false)
			n.spentBy, t.schedule.noticed = t.batches+1, true
		case n.unlisted:
			if held += n.size; t.maxHeldBytes > 0 && held > t.maxHeldBytes {
				n.cursor.Size = n.size
				t.letGo(n)
			}
		}
	}
}

func (t *tailer) letGo(n *node) {
	if n.unlisted {
		t.lose(n, false)
	}
	t.closeNode(n)
}
