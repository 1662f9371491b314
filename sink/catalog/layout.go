package catalog

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"millrace/component"
	"millrace/conf"
	"millrace/sink/bucket"
)

// Layout is how a root is divided into buckets.
type Layout struct {
	Template string          `json:"template"` // the path below the root
	Zone     string          `json:"zone"`
	Rounding bucket.Rounding `json:"rounding,omitzero"`
	// Since is the first registration. What was written before it is unknown, so earlier buckets are never marked.
	Since time.Time `json:"since,omitzero"`
}

var hostEscape = regexp.MustCompile(`%\[\w+\]`)

// Calendar is a Layout at a root. It is not safe for concurrent use.
type Calendar struct {
	Root
	Layout

	id     string
	zone   *time.Location
	router *bucket.Router
}

// NewCalendar prepares a layout for use.
func NewCalendar(root Root, layout Layout) (*Calendar, error) {
	layout.Template = hostEscape.ReplaceAllString(layout.Template, "%{host}") // other writers have other names
	template, err := bucket.Parse(layout.Template)
	if err != nil {
		return nil, err
	}
	if !template.UsesTime() {
		return nil, errors.New("the path has no time escape, so its buckets never end")
	}
	zone, err := conf.ParseZone(layout.Zone)
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256([]byte(layout.Template))
	return &Calendar{root, layout, fmt.Sprintf("layout-%x", sum[:5]), zone, bucket.NewRouter(template, bucket.Template{}, zone, layout.Rounding)}, nil
}

// Calendars returns the layouts that writers have registered under the root.
func (r Root) Calendars(ctx context.Context) (all []*Calendar, err error) {
	entries, err := r.Files.List(ctx, r.Book())
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name, "layout-") {
			continue
		}
		layout, err := Load[Layout](ctx, r.Files, r.Book(entry.Name, "layout.json"))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		c, err := NewCalendar(r, layout)
		if err != nil {
			return nil, err
		}
		all = append(all, c)
	}
	return all, err
}

// join learns the first registration from the store, or with begin makes this the first.
func (c *Calendar) join(ctx context.Context, begin bool) error {
	file := c.Book(c.id, "layout.json")
	stored, err := Load[Layout](ctx, c.Files, file)
	switch {
	case errors.Is(err, fs.ErrNotExist) && begin:
		stored = c.Layout
		stored.Since = time.Now()
		err = Save(ctx, c.Root, file, stored)
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err == nil && (stored.Zone != c.Zone || stored.Rounding != c.Rounding):
		return component.WithRemedy(fmt.Errorf("the other writers of %s use the zone %s, or round the time otherwise, so their buckets end at other times", c.Path, stored.Zone),
			"use the same hdfs.timeZone and rounding everywhere; after changing them everywhere, delete %s", path.Dir(file))
	}
	if err == nil {
		c.Since = stored.Since
	}
	return err
}

// Span is one stretch of time with its own folders.
type Span struct {
	Pattern string // with bucket.Wildcard for each header
	End     time.Time
}

// At returns the span that holds t.
func (c *Calendar) At(t time.Time) (s Span) {
	s.Pattern, s.End = c.router.Pattern(t)
	for range 2 { // the hour that comes twice when the clocks go back has one folder
		if pattern, end := c.router.Pattern(s.End); pattern == s.Pattern {
			s.End = end
		}
	}
	return s
}

// last returns the last span with s's folders. That is a later one if the clocks are about to go back over s.
func (c *Calendar) last(s Span) Span {
	t := s.End.Add(-time.Millisecond).In(c.zone)
	_, change := t.ZoneBounds()
	_, before := t.Zone()
	if _, after := change.Zone(); !change.IsZero() && after < before {
		if again := c.At(t.Add(time.Duration(before-after) * time.Second)); again.Pattern == s.Pattern {
			return again
		}
	}
	return s
}

// First returns the start of the first span that can be marked.
func (c *Calendar) First() time.Time { return c.At(c.Since).End }

// Find returns the span that has the folder dir, of those between two times that can be marked.
func (c *Calendar) Find(dir string, from, to time.Time) (s Span, found bool) {
	const most = 1 << 20 // two years of minutes
	at := slices.MaxFunc([]time.Time{from, c.First()}, time.Time.Compare)
	for i := 0; at.Before(to) && i < most; i++ {
		if s = c.At(at); matches(s.Pattern, dir) {
			return c.last(s), true
		}
		at = s.End
	}
	return Span{}, false
}

var asGlob = strings.NewReplacer(bucket.Wildcard, "?*", `\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

func matches(pattern, dir string) bool {
	is, _ := path.Match(asGlob.Replace(pattern), dir) // all that could be wrong with it is escaped
	return is
}

// folders returns the span's folders: the one that it stands for, or with headers in the path those that exist.
func (c *Calendar) folders(ctx context.Context, s Span) ([]string, error) {
	if !strings.Contains(s.Pattern, bucket.Wildcard) {
		return []string{s.Pattern}, nil
	}
	dirs := []string{""}
	for name := range strings.SplitSeq(s.Pattern, "/") {
		var below []string
		for _, dir := range dirs {
			if !strings.Contains(name, bucket.Wildcard) {
				below = append(below, path.Join(dir, name)) // so a table with no events that day gets its marker too
				continue
			}
			entries, err := c.Files.List(ctx, path.Join(c.Path, dir))
			if err != nil {
				return nil, err
			}
			for _, entry := range entries {
				if entry.IsDir && entry.Name != Folder && entry.Name != bucket.Undated && entry.Name[0] != '.' && matches(name, entry.Name) {
					below = append(below, path.Join(dir, entry.Name))
				}
			}
		}
		dirs = below
	}
	return dirs, nil
}
