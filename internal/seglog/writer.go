package seglog

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"millrace/component"
	"millrace/event"
	"millrace/internal/fsys"
)

// Layout says where a log's segments go and when a new one begins.
type Layout struct {
	Home        string
	Dirs        []string // used in turn instead of Home
	SegmentSize int64
	SegmentAge  time.Duration
}

// Folders returns the folders that new segments go to.
func (l Layout) Folders() []string {
	if len(l.Dirs) > 0 {
		return l.Dirs
	}
	return []string{l.Home}
}

// Writer appends to a log. After an error it must be replaced through Recover.
type Writer struct {
	Head Head

	disk     fsys.FS
	layout   Layout
	recorded Head
	open     *Segment
	changed  []*Segment // since the last Prepare
	buffer   []byte
}

// Recover deletes the segments that index does not hold, and returns a writer that goes on after it.
func Recover(disk fsys.FS, layout Layout, index Index) (*Writer, error) {
	w := &Writer{Head: index.Head, recorded: index.Head, disk: disk, layout: layout}
	keep := map[string]bool{}
	for _, s := range index.Segments {
		keep[filepath.Base(s.Path(layout.Home))] = true
		w.Head.Number = max(w.Head.Number, s.Number+1)
	}
	for _, dir := range layout.Folders() {
		if err := fsys.MakeDirs(disk, dir, 0o700); err != nil {
			return nil, err
		}
		names, err := disk.List(dir)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if strings.HasSuffix(name, extension) && !keep[name] {
				if err := fsys.Discard(disk, filepath.Join(dir, name)); err != nil {
					return nil, err
				}
			}
		}
	}
	return w, nil
}

// Append writes the events of b. They are durable after Prepare.
func (w *Writer) Append(b *event.Batch) error {
	if len(b.Events) == 0 {
		return nil
	}
	if w.open == nil {
		w.open = &Segment{Number: w.Head.Number, From: w.Head.Place, To: w.Head.Place, Started: time.Now()}
		if dirs := w.layout.Dirs; len(dirs) > 0 {
			w.open.Dir = dirs[w.Head.Number%int64(len(dirs))]
		}
	}
	if !slices.Contains(w.changed, w.open) {
		w.changed = append(w.changed, w.open)
	}
	w.buffer = w.buffer[:0]
	for i := range b.Events {
		w.buffer = appendRecord(w.buffer, w.Head.Bytes+int64(len(w.buffer)), b, &b.Events[i])
	}
	if err := fsys.WriteAt(w.disk, w.open.Path(w.layout.Home), w.buffer, w.open.Size()); err != nil {
		return err
	}
	w.Head.Bytes += int64(len(w.buffer))
	w.Head.Events += int64(len(b.Events))
	w.open.To, w.open.Written = w.Head.Place, time.Now()
	if w.open.Size() >= w.layout.SegmentSize {
		w.CloseSegment()
	}
	return nil
}

// CloseSegment ends the segment being written, so that it can be deleted once it is read.
func (w *Writer) CloseSegment() {
	if w.open != nil {
		w.open = nil
		w.Head.Number++
	}
}

// Prepare syncs what was appended. It returns the segments that grew, and the changes that record them.
func (w *Writer) Prepare() (grown []Segment, changes []event.Change, err error) {
	if w.open != nil && time.Since(w.open.Started) >= w.layout.SegmentAge {
		w.CloseSegment()
	}
	var paths []string
	for _, s := range w.changed {
		path := s.Path(w.layout.Home)
		paths = append(paths, path)
		if dir := filepath.Dir(path); s.From.Bytes >= w.recorded.Bytes && !slices.Contains(paths, dir) {
			paths = append(paths, dir) // the segment is new
		}
		grown, changes = append(grown, *s), append(changes, component.Put(s.key(), s))
	}
	if w.Head != w.recorded {
		changes = append(changes, component.Put(headKey, w.Head))
	}
	w.changed, w.recorded = nil, w.Head
	return grown, changes, w.disk.Sync(paths...)
}
