package taildir

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
)

// likeness is how much of what a cursor has read a file holds.
type likeness int

const (
	unlike likeness = iota
	part            // it is a copy made before the last lines were written
	whole
)

func (t *tailer) head(n *node) ([]byte, error) {
	head, err := t.readAt(n, make([]byte, window), 0)
	if !n.gzip && bytes.HasPrefix(head, []byte(gzipMagic)) && (n.cursor == nil || n.cursor.unread()) {
		n.gzip = true
		return t.head(n)
	}
	if errors.Is(err, errBadGzip) {
		err = nil // whoever reads the file reports it
	}
	return head, err
}

// compare checks c's fingerprint against n.
func (t *tailer) compare(c *cursor, n *node) (likeness, error) {
	defer func() { n.inflater = nil }()
	head, err := t.head(n)
	if err != nil || !c.headMatches(head) {
		return unlike, err
	}
	tail, err := t.readAt(n, make([]byte, c.tailSize()), c.Offset-int64(c.tailSize()))
	switch {
	case errors.Is(err, errBadGzip):
		return unlike, nil
	case err != nil:
		return unlike, err
	case len(tail) == c.tailSize() && xxhash.Sum64(tail) == c.Tail:
		return whole, nil
	case len(tail) < c.tailSize() && n.modified <= c.Modified && (n.cursor == c || n.isCopy || namedAfter(n.path, c.Origin) ||
		n.gzip && rotatedFrom(n.path) != "" && rotatedFrom(n.path) == rotatedFrom(c.Origin)):
		// The time and the name tell it from another file that merely begins with the same line.
		return part, nil
	}
	return unlike, nil
}

// kin returns the other cursors whose content n may hold: by its name, or by its first line.
func (t *tailer) kin(n *node, head []byte) (kin []*cursor) {
	lists := [][]*cursor{t.cursors.byOrigin[n.path]}
	for _, path := range shorterNames(n.path) {
		lists = append(lists, t.cursors.byOrigin[path])
	}
	for _, c := range slices.Concat(append(lists, t.cursors.byHead[xxhash.Sum64(firstLine(head))])...) {
		if c != n.cursor && (c.unread() || c.headMatches(head)) && !slices.Contains(kin, c) {
			kin = append(kin, c)
		}
	}
	return kin
}

// beingPacked reports whether n is an unfinished gzip beside the file that it is made from.
func (t *tailer) beingPacked(n *node) bool {
	if plain, packed := strings.CutSuffix(n.path, gzipExtension); !packed || t.byPath[plain] == nil {
		return false
	}
	_, err := t.unpackedSize(n)
	return errors.Is(err, errBadGzip)
}

// adopt moves to the unread file n the lost cursor that has read the most of it, if there is one.
func (t *tailer) adopt(n *node, least likeness) (adopted bool, err error) {
	defer func() {
		if n.inflater = nil; n.cursor == nil {
			t.closeNode(n)
		}
	}()
	if t.beingPacked(n) {
		return false, nil
	}
	head, err := t.head(n)
	if err != nil {
		return false, err
	}
	var best *cursor
	var how likeness
	for _, c := range t.kin(n, head) {
		if c.node != nil || c.unread() || c.Truncated && c.Path == n.path {
			continue
		}
		if n.cursor == nil && c.Offset <= int64(c.HeadSize) && !namedAfter(n.path, c.Origin) {
			continue // a title line is too little to send a file that no pattern matches
		}
		likeness, err := t.compare(c, n)
		if err != nil {
			return false, err
		}
		if likeness >= least && (likeness > how || likeness == how && c.Offset > best.Offset) {
			best, how = c, likeness
		}
	}
	if best == nil {
		return false, nil
	}
	return true, t.move(best, n, how)
}

func (t *tailer) move(c *cursor, n *node, how likeness) (err error) {
	done := how == part
	if n.gzip && !done {
		// The usual case, a finished file that was then compressed, needs no second unpacking.
		done, err = t.unpacksTo(n, c.Offset)
	} else if done && !n.gzip {
		err = t.jump(c, n, n.size)
	}
	if err != nil {
		return err
	}
	if n.cursor != nil {
		t.cursors.remove(n.cursor)
	}
	n.reading, c.Done = reading{queued: n.queued}, done && n.gzip
	t.bind(c, n)
	return nil
}

// jump moves c to offset in n, past bytes that are not sent.
func (t *tailer) jump(c *cursor, n *node, offset int64) error {
	size := min(offset, window)
	var head []byte
	if c.HeadSize == 0 {
		var err error
		if head, err = t.readAt(n, make([]byte, size), 0); err != nil {
			return err
		}
	}
	tail, err := t.readAt(n, make([]byte, size), offset-size)
	if err != nil || size == 0 {
		return err
	}
	if int64(len(tail)) < size {
		return errMoved
	}
	if c.HeadSize == 0 {
		t.cursors.begin(c, head)
	}
	t.cursors.advance(c, offset, tail)
	return nil
}

// errLater means that a file is to be left alone for now.
var errLater = errors.New("not yet")

// admit decides whether the unread file n is new content. If it is not, it returns
// errLater, or has moved a lost cursor to n.
func (t *tailer) admit(n *node) error {
	compared := n.stamp
	head, err := t.head(n)
	if err != nil {
		return err
	}
	recent := time.Since(n.changed) < settleTime && !t.env.Once
	if n.cursor.Gzip = n.gzip; n.gzip && recent && !n.unlisted {
		return errLater // still being written, perhaps
	}
	if t.beingPacked(n) {
		return errLater
	}
	n.isCopy = false
	for _, c := range t.kin(n, head) {
		if c.node == nil || n.path == c.Origin && !n.unlisted && !c.node.unlisted {
			continue
		}
		// Compare first and verify after: if the original is truncated in between, one of the two sees it.
		original := c.node
		isCopy, err := t.isCopyOf(n, original)
		if err != nil {
			return err
		}
		// A file that is only like another has a moment to turn out a copy; one named after it may take any time.
		if isCopy && (recent || original.unlisted || n.unlisted || n.gzip || namedAfter(n.path, c.Origin)) {
			n.isCopy = true
			return errLater
		}
		if err := t.stat(original); err != nil {
			return err
		}
		if err := t.verify(original); err != nil {
			return err
		}
	}
	if adopted, err := t.adopt(n, part); adopted || err != nil || !n.rotated() {
		return err
	}
	// A copy that grew meanwhile was compared as something less than it is.
	if err := t.stat(n); err != nil || n.stamp == compared {
		return err
	}
	return errLater
}

// isCopyOf reports whether all of n is the beginning of original, by a window at each end.
func (t *tailer) isCopyOf(n, original *node) (bool, error) {
	c := original.cursor
	switch {
	case c.unread() && (original.gzip || n.unlisted || original.path != c.Origin && !n.gzip):
		return false, nil // of two unread files, one has to go first
	case original.gzip || original.unlisted && !c.unread() && !n.gzip:
		likeness, err := t.compare(c, n)
		return likeness != unlike, err
	}
	defer func() { n.inflater = nil }()
	head, err := t.head(n)
	if err != nil {
		return false, err
	}
	if same, err := t.sameAt(original, head, 0); !same {
		return false, err
	}
	size := n.size
	if n.gzip {
		if same, err := t.unpacksTo(n, original.size); same || err != nil {
			return same, err
		}
		// Lines may have reached the original after it was packed.
		if size, err = t.unpackedSize(n); errors.Is(err, errBadGzip) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	tail, err := t.readAt(n, make([]byte, min(size, window)), size-min(size, window))
	if err != nil {
		return false, err
	}
	return t.sameAt(original, tail, size-min(size, window))
}

func (t *tailer) sameAt(n *node, data []byte, offset int64) (bool, error) {
	there, err := t.readRaw(n, make([]byte, len(data)), offset)
	return err == nil && bytes.Equal(there, data), err
}
