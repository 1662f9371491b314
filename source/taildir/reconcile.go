package taildir

import (
	"errors"
	"path/filepath"
	"time"
)

const (
	// A file that is renamed during a scan can be missed by it, so a loss is believed only after this long.
	lossDoubt = 2 * time.Second
	// How long a lost cursor waits for its content to turn up; longer if its whole folder is gone.
	lostFileMemory, lostFolderMemory = 10 * time.Minute, 7 * 24 * time.Hour
)

// reconcile scans the disk and decides which cursor belongs on which file.
func (t *tailer) reconcile() {
	l := t.scan()
	for _, c := range t.cursors.lost() {
		if n := t.nodes[c.id()]; n != nil && n.cursor == nil && n.spentBy == 0 {
			n.cursor, c.node, n.gzip = c, n, n.gzip || c.Gzip && n.stamp == c.stamp()
			if c.Offset == c.Size && n.stamp == c.stamp() && !c.Gzip {
				n.caughtUp.stamp = n.stamp
			}
		}
	}
	for _, n := range t.sortedNodes(func(n *node) bool { return n.cursor != nil && !n.verified() }) {
		_ = t.verify(n) // an error comes again when the file is read
	}
	t.claimMatches(l)
	t.claimRotated(l)
	if t.findLost() {
		t.claimRotated(l) // where a cursor has gone shows how its log is rotated
	}
	t.tendLost(l)
}

// verified reports whether nothing about n has changed since its cursor was last checked.
func (n *node) verified() bool {
	c := n.cursor
	return n.stamp == c.stamp() && n.path == c.Path && c.Lost == 0 && (c.group != nil || n.match.group == nil)
}

// errReplaced means that a file no longer holds what its cursor has read.
var errReplaced = errors.New("the file has other content now")

// verify checks that n still holds its cursor's content, and parts the two if not.
func (t *tailer) verify(n *node) error {
	c := n.cursor
	same := n.gzip == c.Gzip
	emptied := c.unread() && !n.gzip && n.size < c.Size && n.path == c.Path
	switch {
	case emptied:
		same = false
	case c.unread():
		// There is no fingerprint yet, so only the name or an open descriptor rules out a reused inode.
		same = same && (n.path == c.Path || n.file != nil && n.claimed.origin == c.Origin || n.match.group == nil && namedAfter(n.path, c.Origin))
	case same && n.stamp != c.stamp():
		if err := t.stat(n); err != nil {
			return err
		}
		likeness, err := t.compare(c, n)
		if err != nil {
			return err
		}
		same = likeness == whole || likeness == part && c.Done
	}
	if !same {
		c.Settled = c.Settled || c.unread() && !emptied && n.match.group != nil // it is about to be claimed anew
		t.lose(n, n.path == c.Path)
		c.Inode = 0
		return errReplaced
	}
	if c.group == nil && n.match.group != nil { // the patterns have changed
		c.group, c.Name = n.match.group, n.match.name
		t.cursors.touch(c)
	}
	t.bind(c, n)
	return nil
}

// bind puts c on n, whose content is known to be c's.
func (t *tailer) bind(c *cursor, n *node) {
	if c.id() != n.id || c.Path != n.path || c.Lost != 0 {
		t.cursors.touch(c)
	}
	n.cursor, c.node, n.claimed = c, n, claim{c.group, c.Origin, c.name()}
	c.Device, c.Inode, c.Path, c.Gzip, c.Size, c.Modified = n.id.Device, n.id.Inode, n.path, n.gzip, n.size, n.modified
	c.Lost, c.Truncated, c.Settled = 0, false, false
}

// lose takes n's cursor, if any, away from it.
func (t *tailer) lose(n *node, truncated bool) {
	if c := n.cursor; c != nil {
		c.node, c.Lost, c.Truncated, c.Settled = nil, time.Now().UnixNano(), truncated, c.Settled || n.isCopy
		t.cursors.touch(c)
		t.cursors.losses++
		n.reading, n.claimed = reading{queued: n.queued}, claim{}
	}
}

// claimMatches gives a cursor to each new file that a pattern matches.
func (t *tailer) claimMatches(l *listing) {
	for _, n := range t.sortedNodes(func(n *node) bool {
		return n.cursor == nil && n.spentBy == 0 && (n.match.group != nil || n.claimed.group != nil)
	}) {
		switch {
		case n.claimed.group != nil && n.file != nil: // followed until a Resume, before a checkpoint had recorded it
			t.bind(t.cursors.add(n.claimed), n)
		case n.match.group != nil && t.canRead(n.path, n.gzip) && !l.mayCopyUnseen(n.path):
			t.bind(t.cursors.add(n.match), n)
		}
	}
}

// tendLost reports and finally forgets the cursors whose content was not found.
func (t *tailer) tendLost(l *listing) {
	now := time.Now()
	for _, c := range t.cursors.lost() {
		if c.Lost == 0 { // it went while the agent was stopped
			c.Lost = now.UnixNano()
			t.cursors.touch(c)
		}
		age, folder := now.Sub(time.Unix(0, c.Lost)), l.folders[filepath.Dir(c.Path)]
		if age >= lossDoubt && folder != folderFailed {
			t.settle(c)
		}
		if c.Settled && (age > lostFolderMemory || age > lostFileMemory && folder == folderListed) {
			t.cursors.remove(c)
		}
	}
	for _, n := range t.nodes {
		skipped := n.cursor == nil && n.match.group != nil && n.modified > n.match.group.since.UnixNano()
		if skipped && !n.mentioned && (t.env.Once || now.Sub(n.changed) > time.Minute) {
			n.mentioned = true
			t.env.Log.Warn("a compressed file matches but is not read; backfillGzip = true reads .gz files", "file", n.path)
		}
	}
}

// settleLost reports every loss now, because the run is ending.
func (t *tailer) settleLost() {
	for _, c := range t.cursors.lost() {
		t.settle(c)
	}
}

// settle counts a gap if c's loss cost bytes, or may have.
func (t *tailer) settle(c *cursor) {
	if c.Settled {
		return
	}
	c.Settled = true
	t.cursors.touch(c)
	unread := max(0, c.Size-c.Offset)
	replaced := c.Path == c.Origin && (c.Truncated || t.byPath[c.Origin] != nil)
	switch {
	case c.group == nil || c.Done || c.unread() && c.Truncated && t.hasCopy(c):
	case unread > 0 || c.Gzip:
		t.reportGap("a file is gone, with bytes that were never read; keep rotated files for longer", c, unread)
	case replaced:
		t.reportGap("possible gap: a file was truncated or replaced and no copy lies beside it, so anything written just before is gone", c, 0)
	}
}

// hasCopy goes by name and time, for a cursor that has no fingerprint yet.
func (t *tailer) hasCopy(c *cursor) bool {
	for _, n := range t.nodes {
		if n.modified >= c.Modified && n.followed() && namedAfter(n.path, c.Origin) {
			return true
		}
	}
	return false
}

func (t *tailer) reportGap(message string, c *cursor, bytes int64) {
	t.gaps.Inc()
	t.gapBytes.Add(float64(bytes))
	t.env.Log.Warn(message, "file", c.Path, "offset", c.Offset, "bytes", bytes)
}
