package warehouse

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"millrace/sink/bucket"
	"millrace/sink/catalog"
)

// The states of a bucket.
const (
	Complete = "complete"
	Open     = "open"
	// Unmarked is a bucket that never completes: it has no time, or began before the root's first writer.
	Unmarked = "unmarked"
)

// Bucket is one folder of a root.
type Bucket struct {
	Name   string    `json:"bucket"`
	State  string    `json:"state"`
	End    time.Time `json:"end,omitzero"`
	Events int64     `json:"events"`
	Late   int64     `json:"lateEvents"`
	Files  int64     `json:"files"`
	Bytes  int64     `json:"bytes"`
	HeldBy []Holder  `json:"heldBy,omitempty"` // only once its time is over
}

// Holder is a writer that has yet to pass a bucket's end.
type Holder struct {
	Writer    string    `json:"writer"`
	Watermark time.Time `json:"watermark,omitzero"`
	Upstream  string    `json:"upstream,omitempty"` // the log host behind Kafka that it waits for
}

func (h Holder) String() string {
	if h.Upstream != "" {
		return h.Upstream + " (through Kafka)"
	}
	return h.Writer
}

// Survey is the root's writers at one moment.
type Survey struct {
	Warehouse
	layouts []layout
}

type layout struct {
	*catalog.Calendar
	roster   catalog.Roster
	upstream map[string]string
}

// Survey reads the root's layouts and writers.
func (w Warehouse) Survey(ctx context.Context) (*Survey, error) {
	calendars, err := w.Calendars(ctx)
	s := &Survey{Warehouse: w}
	for _, c := range calendars {
		roster, rosterErr := c.Roster(ctx)
		s.layouts, err = append(s.layouts, layout{c, roster, map[string]string{}}), errors.Join(err, rosterErr)
	}
	return s, err
}

// Overview describes the buckets at or under below. For the whole root it adds
// the first that is held open, if none shows that, since a dead writer makes no folders.
func (w Warehouse) Overview(ctx context.Context, below string) ([]Bucket, error) {
	dirs, err := w.Buckets(ctx, below)
	if err != nil {
		return nil, err
	}
	s, err := w.Survey(ctx)
	buckets := make([]Bucket, len(dirs))
	for i := 0; i < len(dirs) && err == nil; i++ {
		buckets[i], err = s.Describe(ctx, dirs[i])
	}
	if err != nil || below != "" || slices.ContainsFunc(buckets, func(b Bucket) bool { return len(b.HeldBy) > 0 }) {
		return buckets, err
	}
	overdue, err := s.overdue(ctx)
	return append(buckets, overdue...), err
}

// Describe counts a bucket's files, and its events by their receipts.
func (s *Survey) Describe(ctx context.Context, dir string) (Bucket, error) {
	f, err := s.list(ctx, dir)
	receipts, _, receiptsErr := s.Receipts(ctx, dir)
	if err = errors.Join(err, receiptsErr); err != nil {
		return Bucket{}, err
	}
	return s.describe(ctx, dir, f, receipts)
}

func (s *Survey) describe(ctx context.Context, dir string, f folder, receipts map[string]catalog.Receipt) (b Bucket, err error) {
	b = Bucket{Name: dir, State: Unmarked}
	for name, size := range f.files {
		r := receipts[name]
		if b.Files, b.Bytes, b.Events, b.Late = b.Files+1, b.Bytes+size, b.Events+r.Events, b.Late+r.Late; !r.End.IsZero() {
			b.End = r.End
		}
	}
	if f.marked {
		b.State = Complete
	} else if !b.End.IsZero() {
		err = s.judge(ctx, &b, b.End.Add(-time.Millisecond), b.End)
	}
	return b, err
}

// overdue returns, for each layout, the first bucket that is over and not marked, if there is one.
// It need not have a folder. A * stands for each header in its name.
func (s *Survey) overdue(ctx context.Context) (overdue []Bucket, err error) {
	for _, l := range s.layouts {
		span := l.Next(l.roster)
		b := Bucket{Name: strings.ReplaceAll(span.Pattern, bucket.Wildcard, "*")}
		if err := s.judge(ctx, &b, span.End.Add(-time.Millisecond), span.End); err != nil {
			return nil, err
		}
		if len(b.HeldBy) > 0 {
			overdue = append(overdue, b)
		}
	}
	return overdue, nil
}

// Only so many holders are asked about themselves, since there may be a thousand.
const describedHolders = 20

// judge sets the state of b, if it is the folder of a span between the two times.
func (s *Survey) judge(ctx context.Context, b *Bucket, from, to time.Time) error {
	for _, l := range s.layouts {
		span, found := l.Find(b.Name, from, to)
		if !found {
			continue
		}
		if b.End, b.State = span.End, Open; !span.End.After(l.roster.Marked) {
			return s.judgeMarked(ctx, b)
		} else if span.End.After(time.Now()) {
			return nil
		}
		for i, writer := range l.roster.Behind(span.End) {
			if _, known := l.upstream[writer]; !known && i < describedHolders {
				about, err := l.About(ctx, l.roster, writer)
				if l.upstream[writer] = about.HeldBy; err != nil {
					return err
				}
			}
			holder := Holder{Writer: writer, Upstream: l.upstream[writer]}
			if at := l.roster.Watermarks[writer]; at.Unix() > 0 {
				holder.Watermark = at
			}
			b.HeldBy = append(b.HeldBy, holder)
		}
		return nil
	}
	return nil
}

// judgeMarked is for a bucket that every writer has passed, and that lacks its marker all the same.
func (w Warehouse) judgeMarked(ctx context.Context, b *Bucket) error {
	merges, err := w.merges(ctx, b.Name)
	if b.State = Complete; len(merges) > 0 {
		b.State, b.HeldBy = Open, []Holder{{Writer: "millrace compact, which is running or must be run again"}}
	}
	return err
}

// ErrNever means that a bucket will not be marked.
var ErrNever = errors.New("will never be marked complete")

// Look returns the state of a bucket, which need not exist, without counting its files.
func (w Warehouse) Look(ctx context.Context, dir string) (Bucket, error) {
	b := Bucket{Name: dir, State: Unmarked}
	f, err := w.list(ctx, dir)
	if f.marked || err != nil {
		b.State = Complete
		return b, err
	}
	s, err := w.Survey(ctx)
	if err == nil {
		err = s.judge(ctx, &b, time.Time{}, time.Now().AddDate(1, 0, 0))
	}
	if err != nil {
		return b, err
	}
	if len(s.layouts) == 0 {
		return b, fmt.Errorf("%s %w as things are: no writer has registered at %s, and a run with --once does not count", dir, ErrNever, w.Path)
	}
	if b.State == Unmarked {
		return b, fmt.Errorf("%s %w: it began before the first writer registered at %s, or is no bucket there", dir, ErrNever, w.Path)
	}
	return b, nil
}
