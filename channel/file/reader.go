package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"millrace/component"
	"millrace/event"
	"millrace/internal/fsys"
	"millrace/internal/seglog"
	"millrace/source"
)

// reader is the half of the channel that the sinks' flow begins with.
type reader struct {
	*progress
	maxBytes int64

	env   component.Env
	lost  prometheus.Counter
	log   seglog.Reader
	index seglog.Index // from the segment being read on
	at    seglog.Place
	next  int64 // segments before this number are read, though perhaps not yet forgotten
	since atomic.Pointer[time.Time]
	mark  event.Watermark
}

func (r *reader) Open(env component.Env) error {
	r.env, r.log = env, seglog.Reader{Disk: env.Disk, Home: env.Dir}
	r.lost = env.Counter(component.LostEvents, component.LostEventsHelp)
	return r.Resume(context.Background())
}

func (r *reader) Close() error { return nil }

func (r *reader) Resume(context.Context) error {
	at, err := component.Get[seglog.Place](r.env.State.Load(), cursorKey)
	r.at, r.next, r.index, r.mark = at, 0, seglog.Index{}, event.Watermark{}
	r.read.Store(&at)
	r.delivered.Store(&at)
	return err
}

func (r *reader) Wait(ctx context.Context) {
	select {
	case <-r.wake:
	case <-ctx.Done():
	}
}

func (r *reader) Read(_ context.Context, b *event.Batch) error {
	if !r.hasWork() {
		finished := r.finished.Load() // before the index, which then holds the writer's last word
		if err := r.reloadIndex(); err != nil {
			return err
		}
		if !r.hasWork() && finished && r.env.Once {
			return io.EOF
		} else if !r.hasWork() {
			return source.ErrIdle
		}
	}

	segment, from := r.index.Segments[0], r.at
	if from != segment.To {
		to, err := r.log.Read(segment, from, b)
		if err == nil && len(b.Events) == 0 {
			err = r.setAside(segment, from, to)
		}
		if err != nil {
			return err
		}
		r.at = to
	}
	to := r.at
	r.read.Store(&to)
	r.since.Store(&segment.Started)
	b.Position = []event.Change{component.Put(cursorKey, to)}
	spent := to == segment.To && segment.Number < r.index.Head.Number
	if spent {
		r.index.Segments, r.next = r.index.Segments[1:], segment.Number+1
		b.Position = append(b.Position, segment.Forget())
	} else if to == segment.To {
		r.since.Store(&segment.Written)
	}
	lost := to.Events - from.Events - int64(len(b.Events))
	b.OnDurable = func() {
		r.delivered.Store(&to)
		if lost > 0 {
			r.lost.Add(float64(lost))
			r.env.Log.Error("events were lost to damage in a segment; check the disk", "segment", segment.Path(r.env.Dir), "events", lost)
		}
		if spent {
			_ = r.env.Disk.Remove(segment.Path(r.env.Dir)) // or else the next recovery does
		}
	}
	return nil
}

// hasWork reports whether the first segment has bytes to read, or is ready to be forgotten.
func (r *reader) hasWork() bool {
	return len(r.index.Segments) > 0 && (r.at != r.index.Segments[0].To || r.index.Segments[0].Number < r.index.Head.Number)
}

func (r *reader) reloadIndex() (err error) {
	r.index, err = seglog.LoadIndex(r.env.State.Load())
	for len(r.index.Segments) > 0 && r.index.Segments[0].Number < r.next {
		r.index.Segments = r.index.Segments[1:]
	}
	return err
}

// setAside keeps a copy of what is left of a damaged stretch.
func (r *reader) setAside(segment seglog.Segment, from, to seglog.Place) error {
	path, offset := segment.Path(r.env.Dir), from.Bytes-segment.From.Bytes
	kept := filepath.Join(r.env.Dir, "damaged", fmt.Sprintf("%s.%d", filepath.Base(path), offset))
	f, err := r.env.Disk.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		r.env.Log.Error("a segment is missing", "segment", path)
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	if err := fsys.MakeDirs(r.env.Disk, filepath.Dir(kept), 0o700); err != nil {
		return err
	}
	r.env.Log.Error("damaged bytes were set aside", "segment", path, "offset", offset, "bytes", to.Bytes-from.Bytes, "copy", kept)
	return fsys.Replace(r.env.Disk, kept, io.NewSectionReader(f, offset, to.Bytes-from.Bytes))
}

// Status implements component.Reporter for the channel as a whole.
func (r *reader) Status() component.Status {
	held := r.ahead(&r.delivered)
	status := component.Status{Events: max(0, held.Events), Bytes: max(0, held.Bytes), MaxBytes: r.maxBytes}
	if since := r.since.Load(); since != nil && held.Events > 0 {
		status.Since = *since
	}
	return status
}
