package catalog

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"testing"
	"time"

	"millrace/sink/bucket"
	"millrace/sink/store"
	"millrace/testbed/rig"
)

// shelf is a store in memory, which lists files only, and counts its calls.
type shelf struct {
	dirs  map[string]map[string][]byte
	calls int
}

func (s *shelf) List(_ context.Context, dir string) (entries []store.Entry, err error) {
	s.calls++
	for _, name := range slices.Sorted(maps.Keys(s.dirs[dir])) {
		entries = append(entries, store.Entry{Name: name})
	}
	return entries, nil
}

func (s *shelf) Get(_ context.Context, file string) (io.ReadCloser, error) {
	s.calls++
	if !s.has(file) {
		return nil, fs.ErrNotExist
	}
	return io.NopCloser(bytes.NewReader(s.dirs[path.Dir(file)][path.Base(file)])), nil
}

func (s *shelf) Put(_ context.Context, file string, data []byte, _ store.File) error {
	if s.calls++; s.dirs[path.Dir(file)] == nil {
		s.dirs[path.Dir(file)] = map[string][]byte{}
	}
	s.dirs[path.Dir(file)][path.Base(file)] = data
	return nil
}

func (s *shelf) Delete(_ context.Context, file string) error {
	s.calls++
	delete(s.dirs[path.Dir(file)], path.Base(file))
	return nil
}

func (s *shelf) has(file string) bool {
	_, found := s.dirs[path.Dir(file)][path.Base(file)]
	return found
}

func begin(t *testing.T, layout Layout) (*Calendar, *shelf) {
	s := &shelf{dirs: map[string]map[string][]byte{}}
	c, err := NewCalendar(Root{Files: s, Path: "/root"}.By("test"), layout)
	rig.Must(t, err)
	rig.Must(t, Save(t.Context(), c.Root, c.Book(c.id, "layout.json"), layout))
	return c, s
}

func TestAThousandWritersKeepSmallBooks(t *testing.T) {
	since := time.Date(2024, 3, 4, 12, 0, 0, 0, time.UTC)
	c, s := begin(t, Layout{Template: "%Y-%m-%d", Zone: "UTC", Since: since})
	var writers []string
	for i := range 1000 {
		writers = append(writers, fmt.Sprint("web-", i))
	}
	_, err := c.Register(t.Context(), writers, About{Host: "web"}, false)
	rig.Must(t, err)
	for day := 1; day <= 20; day++ {
		now := since.AddDate(0, 0, day+1)
		marker := "/root/" + since.AddDate(0, 0, day).Format(time.DateOnly) + "/" + Marker
		_, err := c.Advance(t.Context(), writers[2:], now, About{})
		rig.Must(t, err)
		for i, last := range []bool{false, true} {
			s.calls = 0
			_, err := c.Advance(t.Context(), writers[i:i+1], now, About{})
			if rig.Must(t, err); s.has(marker) != last || s.calls > 8 {
				t.Fatalf("day %d, writer %d: marked %t, after %d calls", day, i, s.has(marker), s.calls)
			}
		}
		if entries := len(s.dirs[c.writersDir()]); entries > len(writers)+2 {
			t.Fatalf("day %d: %d entries", day, entries)
		}
	}
}

func TestAWritersDayOfReceiptsTakesTwoPages(t *testing.T) {
	c, s := begin(t, Layout{Template: "%Y-%m-%d", Zone: "UTC"})
	var w Receipts
	const files = 24 * 12
	for i := range files {
		rig.Must(t, w.Add(t.Context(), c.Root, "day", Receipt{Name: fmt.Sprint(i)}))
	}
	receipts, _, err := c.Receipts(t.Context(), "day")
	if rig.Must(t, err); len(receipts) != files || len(s.dirs[c.ReceiptsDir("day")]) != 2 {
		t.Errorf("%d receipts in %d pages", len(receipts), len(s.dirs[c.ReceiptsDir("day")]))
	}
}

// When the clocks go back, a folder is used again an hour later, and must not be marked before that.
func TestMarkersAcrossAClockChange(t *testing.T) {
	for zone, change := range map[string]string{
		"Europe/Berlin": "2024-10-27T01:00:00Z", "America/New_York": "2024-03-10T07:00:00Z", "America/Santiago": "2024-04-07T03:00:00Z",
		"America/Havana": "2024-11-03T05:00:00Z", "Australia/Lord_Howe": "2024-04-06T15:00:00Z",
	} {
		at, _ := time.Parse(time.RFC3339, change)
		for _, layout := range []Layout{
			{Template: "%Y-%m-%d"}, {Template: "%Y-%m-%d/%H"}, {Template: "%Y-%m-%d/%H%M"},
			{Template: "%Y-%m-%d/%H%M", Rounding: bucket.Rounding{Unit: time.Minute, Value: 10}},
			{Template: "%Y-%m-%d/%H", Rounding: bucket.Rounding{Unit: time.Hour, Value: 2}},
		} {
			layout.Zone, layout.Since = zone, at.Add(-50*time.Hour)
			c, s := begin(t, layout)
			used := map[string]time.Time{}
			for now := at.Add(-3 * time.Hour); now.Before(at.Add(3 * time.Hour)); now = now.Add(5 * time.Minute) {
				_, err := c.Advance(t.Context(), []string{"web"}, now, About{})
				dir := c.At(now).Pattern
				if rig.Must(t, err); s.has(path.Join("/root", dir, Marker)) {
					t.Fatalf("%+v: %s is marked at %v", layout, dir, now)
				}
				used[dir] = now
			}
			_, err := c.Advance(t.Context(), []string{"web"}, at.Add(48*time.Hour), About{})
			rig.Must(t, err)
			for dir, last := range used {
				span, _ := c.Find(dir, at.Add(-3*time.Hour), at.Add(48*time.Hour))
				if !s.has(path.Join("/root", dir, Marker)) || !span.End.After(last) {
					t.Errorf("%+v: %s, in use at %v, is not marked, or ends at %v", layout, dir, last, span.End)
				}
			}
		}
	}
}
