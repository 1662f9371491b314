package file

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"

	"millrace/component"
	"millrace/event"
	"millrace/internal/fsys"
	"millrace/internal/seglog"
	"millrace/sink"
)

// A quiet channel gives its disk space back after this long.
const segmentAge = 5 * time.Minute

// writer is the half of the channel that the sources' flow ends in.
type writer struct {
	*progress

	dataDirs                         []string
	maxEvents, maxBytes, segmentSize int64
	floor                            fsys.Floor

	env    component.Env
	layout seglog.Layout
	log    *seglog.Writer
	last   bool
	mark   event.Watermark
}

func (w *writer) Open(env component.Env) error {
	w.env = env
	w.layout = seglog.Layout{Home: env.Dir, SegmentSize: w.segmentSize, SegmentAge: segmentAge}
	for _, dir := range w.dataDirs {
		// A folder of our own, because recovery deletes the segments that it does not know.
		w.layout.Dirs = append(w.layout.Dirs, filepath.Join(dir, "millrace-"+env.ID))
	}
	index, err := seglog.LoadIndex(env.State.Load())
	w.written.Store(&index.Head.Place)
	return err
}

func (w *writer) Close() error { return nil }

func (w *writer) Recover(context.Context) ([]sink.Task, error) {
	index, err := seglog.LoadIndex(w.env.State.Load())
	if err == nil {
		w.log, err = seglog.Recover(w.env.Disk, w.layout, index)
	}
	return nil, err
}

func (w *writer) Room() error {
	// Counted from what was read, not delivered, so that a small capacity does not cap throughput.
	read := w.read.Load()
	if held := w.log.Head.Events - read.Events; w.maxEvents > 0 && held >= w.maxEvents {
		return component.WithRemedy(fmt.Errorf("the channel holds its capacity of %d events", w.maxEvents), "see to its sink, or raise capacity")
	}
	if held := w.log.Head.Bytes - read.Bytes; w.maxBytes > 0 && held >= w.maxBytes {
		return component.WithRemedy(fmt.Errorf("the channel holds its limit of %s", humanize.IBytes(uint64(w.maxBytes))), "see to its sink, or raise maxBytes")
	}
	for _, dir := range w.layout.Folders() {
		if err := w.floor.Check(w.env.Disk, dir); err != nil {
			w.log.CloseSegment()
			return component.WithRemedy(err, "free some space, or lower minimumRequiredSpace")
		}
	}
	return nil
}

func (w *writer) Write(_ context.Context, b *event.Batch) error { return w.log.Append(b) }

// WantsCheckpoint implements sink.Eager.
func (w *writer) WantsCheckpoint() bool {
	return w.log.Head.Bytes-w.written.Load().Bytes >= maxSegmentSize
}

func (w *writer) Prepare(_ context.Context, last bool) ([]event.Change, error) {
	if w.last = last; last {
		w.log.CloseSegment()
	}
	_, changes, err := w.log.Prepare()
	return changes, err
}

func (w *writer) Commit(context.Context) ([]sink.Task, error) {
	head := w.log.Head.Place
	w.written.Store(&head)
	w.passOn(mark{head, w.mark})
	w.finished.Store(w.last)
	w.signal()
	return nil, nil
}
