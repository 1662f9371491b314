package taildir

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"millrace/component"
	"millrace/event"
	"millrace/source/internal/lines"
)

const (
	chunkSize  = 512 << 10
	retryPause = time.Second
)

// condition says how n stands, if it had not changed by the given time.
func (t *tailer) condition(n *node, at time.Time) condition {
	if n.cursor.Offset >= n.size && !n.gzip {
		return condition{stamp: n.stamp}
	}
	quiet := at.Sub(n.changed)
	if t.env.Once {
		// Unless it grows as we read: then its last line is for the next run.
		still := n.gzip || n.changed.Before(t.schedule.began)
		return condition{n.stamp, still, still}
	}
	finished := quiet >= settleTime && (n.rotated() || t.superseded(n))
	return condition{n.stamp, finished || n.gzip, t.RecordStart != nil && quiet >= t.recordWait}
}

// superseded reports whether n was already rotated when it was first seen.
func (t *tailer) superseded(n *node) bool {
	live := t.byPath[rotatedFrom(n.path)]
	return live != nil && live.modified >= n.modified
}

// enqueue gives n a turn if reading it could give anything.
func (t *tailer) enqueue(n *node) {
	if !n.followed() || n.cursor.Done || n.exhausted || t.condition(n, time.Now()) == n.caughtUp {
		return
	}
	if n.behind.IsZero() {
		n.behind = time.Now()
	}
	if !n.queued && !time.Now().Before(n.notBefore) {
		n.queued, t.queue = true, append(t.queue, n)
	}
}

// readNext fills b from the file whose turn it is, and ends the turn when that is due.
func (t *tailer) readNext(b *event.Batch) {
	n := t.queue[0]
	var more bool
	var err error
	if n.followed() {
		b.Reset()
		if more, err = t.read(n, b); n.turnEnd == 0 && n.followed() {
			n.turnEnd = n.cursor.Offset + n.unread()
		}
	}
	n.turnBatches++
	inTurn := more && (n.gzip || n.cursor.Offset < n.turnEnd)
	if inTurn && n.turnBatches != t.turnBatches {
		return
	}
	t.queue, n.queued, n.turnBatches, n.err = t.queue[1:], false, 0, nil
	if !inTurn {
		n.turnEnd = 0
	}
	switch {
	case errors.Is(err, errReplaced) || errors.Is(err, errMoved):
		t.schedule.urgent = true
		if errors.Is(err, errMoved) {
			// So that a listing that stays wrong cannot make us spin. A run with Once
			// would end during a pause, so there the file has one more try at once.
			if n.missed || !t.env.Once {
				n.notBefore = time.Now().Add(10 * time.Millisecond)
			}
			n.missed = true
		}
		return
	case errors.Is(err, errLater):
		n.notBefore = time.Now().Add(retryPause)
	case err != nil:
		n.err, n.notBefore = explain(err), time.Now().Add(retryPause)
		t.env.Log.Warn("cannot read a file", "error", n.err)
	}
	if n.exhausted = t.env.Once && !inTurn; more {
		t.enqueue(n)
	}
}

func isDenied(err error) bool { return errors.Is(err, fs.ErrPermission) }

func explain(err error) error {
	if isDenied(err) {
		return component.WithRemedy(err, "add the agent's user to the group that may read it")
	}
	return err
}

// read adds n's next events to b, and reports whether there may be more.
func (t *tailer) read(n *node, b *event.Batch) (more bool, err error) {
	looked := time.Now() // before the look, since the process may be held up at any point
	if err := t.stat(n); err != nil {
		return false, err
	}
	if n.cursor.unread() && n.size == 0 {
		n.behind, n.caughtUp = time.Time{}, t.condition(n, looked)
		return false, nil
	} else if n.cursor.unread() {
		if err := t.admit(n); err != nil {
			return false, err
		}
	}
	c, now := n.cursor, t.condition(n, looked)
	if !c.Done && c.group != nil {
		more, err = t.readRecords(n, now, b)
	}
	if errors.Is(err, errBadGzip) {
		t.reportGap("a gzipped file is cut short or damaged, and the rest of it cannot be read", c, 0)
		err = nil
	}
	if !more && err == nil {
		n.behind, n.inflater, n.caughtUp = time.Time{}, nil, now
		if c.Offset >= now.size && !n.gzip {
			n.caughtUp = condition{stamp: now.stamp}
		}
		if n.gzip {
			c.Done = true
			t.cursors.touch(c)
		}
	}
	if len(b.Events) > 0 {
		t.label(n, b)
	}
	return more, err
}

func (t *tailer) label(n *node, b *event.Batch) {
	c := n.cursor
	if b.Origin = n.path; n.path == c.Origin {
		b.Origin = c.name()
	}
	for _, h := range c.group.headers {
		b.SetShared(h.Name, h.Value)
	}
	if t.fileHeader != "" {
		b.SetShared(t.fileHeader, c.name())
	}
}

// readRecords reads ever larger chunks until one holds a whole record.
func (t *tailer) readRecords(n *node, now condition, b *event.Batch) (more bool, err error) {
	c := n.cursor
	const slack = 8 // for a byte order mark and a line end
	for want := chunkSize; ; want *= 4 {
		want = min(want, max(chunkSize, t.MaxLine+slack))
		data, atEnd, damage := t.readChunk(n, want, b)
		if damage != nil && !errors.Is(damage, errBadGzip) {
			return false, damage
		}
		s := t.Splitter(data, c.Offset, c.Charset)
		s.Unterminated = c.Unterminated
		if s.Width == 1 {
			if hole, err := t.checkNULs(n, data); hole || err != nil {
				return hole && c.Offset > 0, err
			}
		}
		full := len(data) >= t.MaxLine+slack
		used := s.Split(b, c.tailSize(), c.Offset, atEnd && now.finished && damage == nil, atEnd && (now.quiet || now.finished) || full)
		switch {
		case used > 0:
			if c.HeadSize == 0 {
				t.cursors.begin(c, data[:used])
			}
			c.Unterminated, n.searchedTo = s.Unterminated, 0
			t.cursors.advance(c, c.Offset+int64(used), b.Data[:c.tailSize()+used])
			return !atEnd, damage
		case full || n.searchedTo > 0:
			return t.rejectLongLine(n, now, s, data, b)
		case atEnd:
			return false, damage
		case want == chunkSize && !n.gzip && s.LineEnd(data) < 0: // a long line is measured first, so that it is not held in vain
			end, found, err := t.search(n, c.Offset+chunkSize, s.LineEnd)
			if width := int64(s.Width); err == nil && end-c.Offset > int64(t.MaxLine+slack) {
				n.searchedTo = end - width - (end-c.Offset)%width // where its newline is, if it has one
				return t.rejectLongLine(n, now, s, data, b)
			} else if err != nil || !found && !now.finished {
				return false, err
			}
		}
	}
}

// readChunk makes b.Data the cursor's tail window and up to want bytes after it, which it returns.
// One read gets both, so the fingerprint vouches for the very bytes that are sent.
func (t *tailer) readChunk(n *node, want int, b *event.Batch) (data []byte, atEnd bool, err error) {
	c, overlap := n.cursor, n.cursor.tailSize()
	size := want
	if !n.gzip {
		size = int(min(int64(want), max(0, n.size-c.Offset)))
	}
	b.Data = b.Data[:0]
	b.Data, err = t.readAt(n, b.Extend(overlap+size), c.Offset-int64(overlap))
	if err != nil && !errors.Is(err, errBadGzip) {
		return nil, false, err
	}
	same := overlap == 0 || len(b.Data) >= overlap && xxhash.Sum64(b.Data[:overlap]) == c.Tail
	if same && overlap > 0 && !n.gzip {
		head, err := t.readRaw(n, make([]byte, c.HeadSize), 0)
		if err != nil {
			return nil, false, err
		}
		same = c.headMatches(head)
	}
	if !same {
		t.lose(n, true)
		c.Inode = 0
		return nil, false, errReplaced
	}
	data = b.Data[overlap:]
	if !n.gzip && len(data) < size {
		return nil, false, errMoved // it shrank just now
	}
	c.Size, c.Modified = n.size, n.modified
	return data, len(data) < want || !n.gzip && c.Offset+int64(len(data)) >= n.size, err
}

// checkNULs has a chunk with NULs read once more, because a network share may show them in place of
// new bytes. It skips the hole that a writer leaves at the start of a file truncated under it.
func (t *tailer) checkNULs(n *node, data []byte) (hole bool, err error) {
	c := n.cursor
	if fresh := time.Since(n.changed) < settleTime && !t.env.Once && !n.gzip; fresh {
		unconfirmed := data[min(max(0, n.nulsBefore-c.Offset), int64(len(data))):]
		if bytes.IndexByte(unconfirmed, 0) >= 0 && c.Offset >= n.nulsBefore {
			n.nulsBefore = n.size
			return false, errLater
		}
	}
	if c.Offset > 0 || len(data) == 0 || data[0] != 0 {
		return false, nil
	}
	end, found, err := t.search(n, 0, func(chunk []byte) int {
		if bytes.Count(chunk, []byte{0}) == len(chunk) {
			return -1
		}
		return len(chunk) - len(bytes.TrimLeft(chunk, "\x00"))
	})
	if found {
		err = t.jump(c, n, end)
	}
	return err == nil, err
}

// search returns the offset, from the given one on, that find picks in a chunk; or else the content's end.
func (t *tailer) search(n *node, offset int64, find func(chunk []byte) int) (at int64, found bool, err error) {
	buffer := make([]byte, chunkSize)
	for {
		chunk, err := t.readAt(n, buffer, offset)
		if err != nil {
			return offset, false, err
		}
		if i := find(chunk); i >= 0 {
			return offset + int64(i), true, nil
		}
		if offset += int64(len(chunk)); len(chunk) < len(buffer) {
			return offset, false, nil
		}
	}
}

// rejectLongLine passes over the line at the cursor, in bounded memory, once it has an end.
func (t *tailer) rejectLongLine(n *node, now condition, s lines.Splitter, data []byte, b *event.Batch) (more bool, err error) {
	c := n.cursor
	start := c.Offset
	end, found, err := t.search(n, cmp.Or(n.searchedTo, start), s.LineEnd)
	if err != nil || !found && !now.finished {
		n.searchedTo = end - (end-start)%int64(s.Width)
		return false, err
	}
	prefix := slices.Clone(data[:min(len(data), lines.RejectedPrefix)])
	if err := t.jump(c, n, end); err != nil {
		return false, err
	}
	n.searchedTo, c.Unterminated = 0, !found
	b.Reject(b.Append(prefix, start), lines.TooLong, t.TooLongDetail(end-start))
	return true, nil
}
