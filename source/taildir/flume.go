package taildir

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"millrace/component"
	"millrace/event"
	"millrace/internal/fsys"
)

// Flume's position file is read at each start and written at each clean stop, so
// that the two programs can take turns. It has no fingerprints, and after a crash
// it is stale. The ledger therefore remembers which of its entries are known, and
// only one that somebody else has written since can move a cursor, and only forward.

// flumePosition is an entry of Flume's position file.
type flumePosition struct {
	Inode uint64 `json:"inode"`
	Pos   int64  `json:"pos"`
	File  string `json:"file"`
}

// place is a flumePosition without the name, as the ledger keeps it under knownKey.
type place struct {
	Inode uint64 `json:"i"`
	Pos   int64  `json:"p"`
}

const knownKey = "flume/known"

func (t *tailer) isOurs(p flumePosition) bool { return t.groupOf(p.File) != nil }

func (t *tailer) remember(positions []flumePosition) event.Change {
	known := []place{}
	for _, p := range positions {
		if t.isOurs(p) {
			known = append(known, place{p.Inode, p.Pos})
		}
	}
	return component.Put(knownKey, known)
}

func (t *tailer) readPositionFile() (positions []flumePosition, exists bool, err error) {
	text, err := fsys.ReadFile(t.env.Disk, t.positionFile)
	if absent(err) || isDenied(err) && !t.positionFileSet {
		return nil, false, nil
	}
	if err == nil && len(bytes.TrimSpace(text)) > 0 {
		err = json.Unmarshal(text, &positions)
	}
	return positions, true, err
}

// loadFlumePositions finds the entries that are news, for the first Resume to act on.
func (t *tailer) loadFlumePositions() error {
	state := t.env.State.Load()
	positions, exists, err := t.readPositionFile()
	if !exists {
		return nil
	} else if err != nil && len(state) > 0 {
		t.env.Log.Warn("cannot read Flume's positions; going on from the agent's own", "positionFile", t.positionFile, "error", err)
		return nil
	} else if err != nil {
		return component.WithRemedy(fmt.Errorf("cannot go on from Flume's positions in %s: %w", t.positionFile, err),
			"mend the file, or move it away to read every log from its start")
	}
	t.nowKnown = []event.Change{t.remember(positions)}
	if _, remembered := state[knownKey]; !remembered && len(state) > 0 {
		return nil // nothing tells its stale entries from its new ones
	}
	places, err := component.Get[[]place](state, knownKey)
	if err != nil {
		return err
	}
	cursors, err := component.Records[cursor](state, cursorPrefix)
	known := map[place]bool{}
	for _, p := range places {
		known[p] = true
	}
	for _, c := range cursors { // in case of a crash between writing the file and remembering it
		known[place{c.Inode, c.Offset}] = true
	}
	t.flumePositions = slices.DeleteFunc(positions, func(p flumePosition) bool { return known[place{p.Inode, p.Pos}] || !t.isOurs(p) })
	return err
}

// takeOverFromFlume puts cursors where Flume stopped, also in files that were rotated since.
func (t *tailer) takeOverFromFlume() {
	if len(t.flumePositions) == 0 {
		return
	}
	byInode := map[uint64]*node{}
	for _, n := range t.nodes {
		byInode[n.id.Inode] = n
	}
	taken := 0
	for _, p := range t.flumePositions {
		n := byInode[p.Inode]
		origin, err := t.env.Disk.Resolve(p.File)
		if err != nil {
			origin = p.File
		}
		// Flume keeps no fingerprint, so the name must rule out a reused inode.
		if n == nil || n.gzip || p.Pos < 0 || p.Pos > n.size || n.path != origin && !namedAfter(n.path, origin) {
			continue
		}
		if n.cursor != nil {
			if n.cursor.Offset > p.Pos {
				continue
			}
			t.cursors.remove(n.cursor)
		}
		t.bind(t.cursors.add(claim{t.groupOf(p.File), origin, filepath.Clean(p.File)}), n)
		if err := t.jump(n.cursor, n, p.Pos); err != nil {
			t.env.Log.Warn("cannot go on from Flume's position, so the file is read from its start", "error", explain(err))
			continue
		}
		n.fromFlume = true
		taken++
	}
	t.env.Log.Info("going on from Flume's positions", "positionFile", t.positionFile, "files", taken)
}

// handBackToFlume writes the durable positions to Flume's file. Other sources' entries in it stay.
func (t *tailer) handBackToFlume() error {
	positions, exists, err := t.readPositionFile()
	if err != nil || !exists && !t.positionFileSet {
		return err
	}
	var durable cursors
	if err := durable.load(t.env.State.Load(), t.groupOf); err != nil {
		return err
	}
	positions = append([]flumePosition{}, slices.DeleteFunc(positions, t.isOurs)...)
	for _, c := range durable.sorted(func(c *cursor) bool { return c.group != nil && c.Lost == 0 && !c.Gzip }) {
		// Flume wants the present name, spelt as the pattern spells it.
		p := flumePosition{c.Inode, c.Offset, c.name()}
		if c.Path != c.Origin {
			p.File = filepath.Join(filepath.Dir(p.File), filepath.Base(c.Path))
		}
		if t.isOurs(p) {
			positions = append(positions, p)
		}
	}
	text, err := json.Marshal(positions)
	if err != nil {
		return err
	}
	target, _ := t.env.Disk.Resolve(t.positionFile) // a link stays a link
	if err := fsys.MakeDirs(t.env.Disk, filepath.Dir(t.positionFile), 0o755); err != nil {
		return err
	}
	if err := fsys.Replace(t.env.Disk, cmp.Or(target, t.positionFile), bytes.NewReader(text)); err != nil {
		return err
	}
	return t.env.State.Commit(t.remember(positions))
}
