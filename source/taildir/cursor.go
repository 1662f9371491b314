package taildir

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"millrace/component"
	"millrace/event"
	"millrace/internal/fsys"
	"millrace/source/internal/lines"
)

const (
	cursorPrefix = "cursor/"
	window       = 1024 // the most bytes in either half of a fingerprint
)

// cursor is a place in a log's content. Its exported fields are stored in the ledger.
type cursor struct {
	Origin string `json:"origin"`         // the real path at which the content was being written
	Name   string `json:"name,omitempty"` // the same as the pattern spells it, if that differs
	Path   string `json:"path"`           // where it was last seen
	Device uint64 `json:"device"`
	Inode  uint64 `json:"inode"`

	Offset   int64  `json:"offset"`
	HeadSize int    `json:"headSize,omitempty"`
	Head     uint64 `json:"head,omitempty"`
	Tail     uint64 `json:"tail,omitempty"`
	// The file's size and time, in nanoseconds, when the fingerprint last held.
	Size     int64 `json:"size"`
	Modified int64 `json:"modified"`

	Begun        int64  `json:"begun,omitempty"`        // when reading began
	Charset      string `json:"charset,omitempty"`      // from a byte order mark
	Unterminated bool   `json:"unterminated,omitempty"` // the last line was sent without its newline
	Gzip         bool   `json:"gzip,omitempty"`
	Done         bool   `json:"done,omitempty"` // of a gzipped file: read to its end

	Lost      int64 `json:"lost,omitempty"`      // when it lost its file
	Truncated bool  `json:"truncated,omitempty"` // the file is still there, with other content
	Settled   bool  `json:"settled,omitempty"`   // the loss is reported, or cost nothing

	number int64
	group  *group // nil if no pattern matches it any more
	node   *node
}

func (c *cursor) key() string  { return cursorPrefix + strconv.FormatInt(c.number, 10) }
func (c *cursor) name() string { return cmp.Or(c.Name, c.Origin) }
func (c *cursor) id() fsys.ID  { return fsys.ID{Device: c.Device, Inode: c.Inode} }
func (c *cursor) stamp() stamp { return stamp{c.Size, c.Modified} }
func (c *cursor) unread() bool { return c.Offset == 0 && !c.Done }

func (c *cursor) headMatches(head []byte) bool {
	return c.HeadSize <= len(head) && xxhash.Sum64(head[:c.HeadSize]) == c.Head
}

// tailSize is how many bytes before the offset the fingerprint covers.
func (c *cursor) tailSize() int { return int(min(c.Offset, window)) }

func firstLine(data []byte) []byte {
	data = data[:min(len(data), window)]
	if i := bytes.IndexByte(data, '\n'); i >= 0 {
		return data[:i+1]
	}
	return data
}

// cursors holds every cursor, and notes which have changed since the last batch.
type cursors struct {
	all      map[int64]*cursor
	byOrigin map[string][]*cursor
	byHead   map[uint64][]*cursor
	changed  map[int64]*cursor
	last     int64
	losses   int // counts the times that a cursor was lost
}

// Thousands of files may begin with one title line. Their copies are found by name.
const maxAlike = 8

func (cs *cursors) load(state map[string][]byte, groupOf func(string) *group) error {
	stored, err := component.Records[cursor](state, cursorPrefix)
	*cs = cursors{all: map[int64]*cursor{}, byOrigin: map[string][]*cursor{}, byHead: map[uint64][]*cursor{}, changed: map[int64]*cursor{}, losses: 1}
	for number, c := range stored {
		c.number, _ = strconv.ParseInt(number, 10, 64)
		c.group, cs.all[c.number], cs.last = groupOf(c.name()), c, max(cs.last, c.number)
	}
	for _, c := range cs.sorted(func(*cursor) bool { return true }) {
		cs.byOrigin[c.Origin] = append(cs.byOrigin[c.Origin], c)
		cs.indexHead(c)
	}
	return err
}

func (cs *cursors) sorted(keep func(*cursor) bool) []*cursor {
	kept := slices.DeleteFunc(slices.Collect(maps.Values(cs.all)), func(c *cursor) bool { return !keep(c) })
	slices.SortFunc(kept, func(a, b *cursor) int { return cmp.Compare(a.number, b.number) })
	return kept
}

func (cs *cursors) lost() []*cursor { return cs.sorted(func(c *cursor) bool { return c.node == nil }) }

func (cs *cursors) add(to claim) *cursor {
	cs.last++
	c := &cursor{number: cs.last, group: to.group, Origin: to.origin}
	if to.name != to.origin {
		c.Name = to.name
	}
	cs.all[c.number], cs.byOrigin[c.Origin] = c, append(cs.byOrigin[c.Origin], c)
	return c
}

func (cs *cursors) indexHead(c *cursor) {
	if alike := cs.byHead[c.Head]; c.HeadSize > 0 {
		cs.byHead[c.Head] = append(alike[max(0, len(alike)-maxAlike+1):], c)
	}
}

func (cs *cursors) remove(c *cursor) {
	delete(cs.all, c.number)
	unindex(cs.byOrigin, c.Origin, c)
	unindex(cs.byHead, c.Head, c)
	cs.touch(c)
}

func unindex[K comparable](index map[K][]*cursor, key K, c *cursor) {
	if index[key] = slices.DeleteFunc(index[key], func(other *cursor) bool { return other == c }); len(index[key]) == 0 {
		delete(index, key)
	}
}

func (cs *cursors) touch(c *cursor) { cs.changed[c.number] = c }

// changes returns what the ledger must learn to hold the cursors as they are now.
func (cs *cursors) changes() (changes []event.Change) {
	if len(cs.changed) == 0 {
		return nil
	}
	for _, number := range slices.Sorted(maps.Keys(cs.changed)) {
		if c := cs.changed[number]; cs.all[number] == c {
			changes = append(changes, component.Put(c.key(), c))
		} else {
			changes = append(changes, event.Change{Key: c.key()})
		}
	}
	cs.changed = map[int64]*cursor{}
	return changes
}

// begin takes the first half of c's fingerprint from the first bytes that it consumes.
func (cs *cursors) begin(c *cursor, consumed []byte) {
	head := firstLine(consumed)
	c.HeadSize, c.Head, c.Begun = len(head), xxhash.Sum64(head), max(time.Now().UnixNano(), c.Modified)
	c.Charset, _ = lines.ByteOrderMark(consumed)
	cs.indexHead(c)
}

// advance moves c to offset. before is the bytes that lead up to it, a window's worth if there are as many.
func (cs *cursors) advance(c *cursor, offset int64, before []byte) {
	c.Offset = offset
	c.Tail = xxhash.Sum64(before[len(before)-c.tailSize():])
	cs.touch(c)
}
