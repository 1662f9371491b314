package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Roster is the writers of a layout at one moment.
type Roster struct {
	// Watermarks holds for each writer the time by which a bucket must end to have all of that writer's events.
	Watermarks map[string]time.Time
	// Marked is the end of the last span that has its markers.
	Marked time.Time

	entries map[string][]string // each name's files, the newest last
}

// About is what a writer says of itself.
type About struct {
	Host   string `json:"host"`
	HeldBy string `json:"heldBy,omitempty"` // a log host behind Kafka
}

const markedName = ""

func (c *Calendar) writersDir() string { return c.Book(c.id, "writers") }

func entryName(writer string, t time.Time) string {
	return fmt.Sprintf("%s@%015d", url.QueryEscape(writer), max(0, t.UnixMilli()))
}

// Roster lists the writers.
func (c *Calendar) Roster(ctx context.Context) (Roster, error) {
	names := map[string]bool{}
	// Twice, because one listing of a changing folder may miss both a writer's old entry and its new one.
	for range 2 {
		entries, err := c.Files.List(ctx, c.writersDir())
		if err != nil {
			return Roster{}, err
		}
		for _, entry := range entries {
			names[entry.Name] = true
		}
	}
	r := Roster{Watermarks: map[string]time.Time{}, entries: map[string][]string{}}
	for _, entry := range slices.Sorted(maps.Keys(names)) {
		escaped, digits, _ := strings.Cut(entry, "@")
		name, nameErr := url.QueryUnescape(escaped)
		if ms, err := strconv.ParseInt(digits, 10, 64); err == nil && nameErr == nil {
			r.Watermarks[name], r.entries[name] = time.UnixMilli(ms), append(r.entries[name], entry)
		}
	}
	r.Marked = r.Watermarks[markedName]
	delete(r.Watermarks, markedName)
	return r, nil
}

// Behind returns the writers that have yet to pass t, the furthest behind first.
func (r Roster) Behind(t time.Time) []string {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(r.Watermarks)), func(name string) bool { return !r.Watermarks[name].Before(t) })
	slices.SortStableFunc(names, func(a, b string) int { return r.Watermarks[a].Compare(r.Watermarks[b]) })
	return names
}

// About reads what a writer of the roster has said of itself.
func (c *Calendar) About(ctx context.Context, r Roster, writer string) (About, error) {
	about, err := Load[About](ctx, c.Files, path.Join(c.writersDir(), slices.Max(r.entries[writer])))
	if errors.Is(err, fs.ErrNotExist) { // it has moved on since
		err = nil
	}
	return about, err
}

// Register adds those of the writers that are not there yet. A passing writer, such as a
// backfill, holds buckets open like any other, but does not count as the root's first.
func (c *Calendar) Register(ctx context.Context, writers []string, about About, passing bool) (Roster, error) {
	if err := c.join(ctx, !passing); err != nil {
		return Roster{}, err
	}
	r, err := c.Roster(ctx)
	for _, name := range writers {
		if err == nil && r.entries[name] == nil {
			err = Save(ctx, c.Root, path.Join(c.writersDir(), entryName(name, time.Time{})), about)
		}
	}
	return r, err
}

// Advance records the writers' watermark, and marks the buckets that this completes.
func (c *Calendar) Advance(ctx context.Context, writers []string, watermark time.Time, about About) (Roster, error) {
	for _, name := range writers {
		if err := Save(ctx, c.Root, path.Join(c.writersDir(), entryName(name, watermark)), about); err != nil {
			return Roster{}, err
		}
	}
	return c.settle(ctx, writers)
}

// Retire removes a writer, and marks the buckets that only it was holding.
func (c *Calendar) Retire(ctx context.Context, writer string) (found bool, err error) {
	r, err := c.Roster(ctx)
	if err != nil || writer == markedName {
		return false, err
	}
	if err := c.remove(ctx, r.entries[writer]); err != nil {
		return false, err
	}
	_, err = c.settle(ctx, nil)
	return r.entries[writer] != nil, err
}

func (c *Calendar) remove(ctx context.Context, entries []string) error {
	for _, entry := range entries {
		if err := c.Files.Delete(ctx, path.Join(c.writersDir(), entry)); err != nil {
			return err
		}
	}
	return nil
}

// settle marks what is complete, and deletes the outdated entries of the given writers.
func (c *Calendar) settle(ctx context.Context, writers []string) (Roster, error) {
	r, err := c.Roster(ctx)
	if err == nil && c.Since.IsZero() {
		err = c.join(ctx, false)
	}
	if err != nil {
		return r, err
	}
	for _, name := range append(slices.Clip(writers), markedName) {
		if err := c.remove(ctx, r.entries[name][:max(0, len(r.entries[name])-1)]); err != nil {
			return r, err
		}
	}
	if len(r.Watermarks) == 0 || c.Since.IsZero() {
		return r, nil
	}

	complete, before := slices.MinFunc(slices.Collect(maps.Values(r.Watermarks)), time.Time.Compare), r.Marked
	for s := c.Next(r); !s.End.After(complete) && err == nil; s = c.At(s.End) {
		if err = c.mark(ctx, s); err == nil {
			r.Marked = s.End
		}
	}
	if r.Marked != before {
		err = errors.Join(err, c.Put(ctx, path.Join(c.writersDir(), entryName(markedName, r.Marked)), nil))
	}
	return r, err
}

// Next returns the span whose markers are the next to be written.
func (c *Calendar) Next(r Roster) Span {
	return c.At(slices.MaxFunc([]time.Time{r.Marked, c.First()}, time.Time.Compare))
}

func (c *Calendar) mark(ctx context.Context, s Span) error {
	if c.last(s).End.After(s.End) {
		return nil
	}
	dirs, err := c.folders(ctx, s)
	for _, dir := range dirs {
		if err == nil {
			err = c.Put(ctx, path.Join(c.Path, dir, Marker), nil)
		}
	}
	return err
}
