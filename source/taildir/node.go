package taildir

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"
	"syscall"
	"time"

	"millrace/internal/fsys"
)

// node is a regular file in a scanned folder, or one that has left it and is still open.
type node struct {
	id   fsys.ID
	path string
	stamp
	changed  time.Time // when it was last seen to grow or move
	match    claim     // of the pattern that its present name matches
	claimed  claim     // what it was followed as; outlives a Resume
	gzip     bool
	unlisted bool

	file fsys.File
	used time.Time

	reading
}

// stamp is a file's size, and its modification time in nanoseconds.
type stamp struct{ size, modified int64 }

// claim says which log a file belongs to. It is empty for a file that belongs to none.
type claim struct {
	group        *group
	origin, name string
}

// reading is the part of a node that a Resume forgets.
type reading struct {
	cursor   *cursor
	inflater *inflater
	measured stamp // at which a gzipped file's content was unpacked bytes long
	unpacked int64
	compared comparison // with the lost cursors
	spentBy  int64      // close it once this batch is durable

	queued    bool
	caughtUp  condition
	behind    time.Time // since when it has had bytes to read
	notBefore time.Time
	err       error
	isCopy    bool
	exhausted bool // a run with Once has read all it will
	missed    bool // it had moved when its turn came
	mentioned bool
	fromFlume bool

	turnEnd, turnBatches int64
	nulsBefore           int64 // NULs before this offset have been read twice, so they are real
	searchedTo           int64 // the line at the cursor is over the limit, and has no end before here
}

type comparison struct {
	stamp
	losses int
}

// condition is all that decides whether reading a file again could give more.
type condition struct {
	stamp
	finished, quiet bool
}

func (n *node) followed() bool { return n.cursor != nil && n.cursor.group != nil }

func (n *node) unread() int64 {
	if n.gzip && !n.cursor.Done {
		return n.size
	}
	return max(0, n.size-n.cursor.Offset)
}

// rotated reports whether the file has left the place where its log is written.
func (n *node) rotated() bool {
	return n.unlisted || n.gzip || n.match.group == nil || n.cursor != nil && n.path != n.cursor.Origin
}

// readingOrder puts what is about to vanish first, then rotated files, each kind oldest first.
func readingOrder(a, b *node) int {
	rank := func(n *node) int { return slices.Index([]bool{n.unlisted, n.rotated(), true}, true) }
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.modified, b.modified),
		strings.Compare(b.path, a.path), cmp.Compare(a.id.Inode, b.id.Inode))
}

func (n *node) observe(info fsys.Info) {
	if now := (stamp{info.Size, info.Modified.UnixNano()}); now != n.stamp {
		n.stamp, n.changed = now, time.Now()
	}
}

// descriptorBudget leaves most of the process's descriptors to the other components.
func descriptorBudget() int {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // zero on failure gives the least
	return int(min(max(limit.Cur/4, 8), 1024))
}

// errMoved means that a path no longer leads to the file that the last scan saw there.
var errMoved = errors.New("the file moved")

// openNode gives n a descriptor, and closes another file's if there are too many.
func (t *tailer) openNode(n *node) error {
	n.used = time.Now()
	if n.file != nil {
		return nil
	}
	if !t.makeRoom(func(other *node) bool { return other.behind.IsZero() }) {
		t.makeRoom(func(*node) bool { return true })
	}
	f, err := t.env.Disk.Open(n.path)
	if absent(err) {
		return errMoved
	} else if err != nil {
		return err
	}
	info, err := f.Stat()
	if err == nil && info.ID != n.id {
		err = errMoved
	}
	if err != nil {
		_ = f.Close()
		return err
	}
	n.file, t.open = f, append(t.open, n)
	return nil
}

// makeRoom closes the least recently used of the files that may go, if need be, and reports whether there is room.
func (t *tailer) makeRoom(mayClose func(*node) bool) bool {
	if len(t.open) < t.maxOpen {
		return true
	}
	var oldest *node
	for _, n := range t.open {
		if !n.unlisted && mayClose(n) && (oldest == nil || n.used.Before(oldest.used)) {
			oldest = n
		}
	}
	if oldest != nil {
		t.closeNode(oldest)
	}
	return oldest != nil
}

func (t *tailer) closeNode(n *node) {
	if n.file != nil {
		_ = n.file.Close() // it was only read
		n.file, t.open = nil, slices.DeleteFunc(t.open, func(other *node) bool { return other == n })
	}
	if n.unlisted {
		delete(t.nodes, n.id)
	}
}

// closeSpent lets go of deleted files whose last events are durable.
func (t *tailer) closeSpent() {
	for _, n := range slices.Clone(t.open) {
		if n.spentBy != 0 && n.spentBy <= t.durable.Load() {
			t.closeNode(n)
		}
	}
}

func (t *tailer) stat(n *node) error {
	if err := t.openNode(n); err != nil {
		return err
	}
	info, err := n.file.Stat()
	if err == nil {
		n.observe(info)
	}
	return err
}

// readRaw fills p from n's bytes as they are on disk. Only the file's end makes it short.
func (t *tailer) readRaw(n *node, p []byte, offset int64) ([]byte, error) {
	if err := t.openNode(n); err != nil {
		return nil, err
	}
	size, err := n.file.ReadAt(p, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return p[:size], err
}

// readAt is readRaw for n's content, unpacked if it is gzipped.
func (t *tailer) readAt(n *node, p []byte, offset int64) ([]byte, error) {
	if !n.gzip {
		return t.readRaw(n, p, offset)
	}
	if n.inflater == nil || offset < n.inflater.start {
		n.inflater = newInflater(func(p []byte, offset int64) ([]byte, error) { return t.readRaw(n, p, offset) })
	}
	data, err := n.inflater.readAt(p, offset)
	if err != nil {
		n.inflater = nil
	}
	return data, err
}
