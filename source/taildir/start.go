package taildir

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"millrace/component"
	"millrace/event"
	"millrace/internal/fsys"
)

const groupPrefix = "group/"

// dateGroups gives each group the time of its first start, and returns those for which that is now.
func (t *tailer) dateGroups(state map[string][]byte) (fresh []*group, changes []event.Change, err error) {
	for _, g := range t.groups {
		if g.since, err = component.Get[time.Time](state, groupPrefix+g.pattern); err != nil {
			return nil, nil, err
		}
		if g.since.IsZero() {
			g.since = time.Now()
			fresh, changes = append(fresh, g), append(changes, component.Put(groupPrefix+g.pattern, g.since))
		}
	}
	return fresh, changes, nil
}

// skipExisting moves the new cursors of groups that have never run past the last whole line.
func (t *tailer) skipExisting(fresh []*group) {
	if !t.skipToEnd {
		return
	}
	for _, n := range t.sortedNodes(func(n *node) bool {
		return n.followed() && n.cursor.unread() && !n.fromFlume && slices.Contains(fresh, n.cursor.group)
	}) {
		if err := t.skip(n); err != nil {
			t.env.Log.Warn("cannot skip to a file's end, so it is read from its start", "error", explain(err))
		}
	}
}

func (t *tailer) skip(n *node) error {
	head, err := t.head(n)
	if err != nil || len(head) == 0 {
		return err
	}
	if n.gzip {
		n.cursor.Gzip, n.cursor.Done, n.inflater = true, true, nil
		t.cursors.begin(n.cursor, head)
		return nil
	}
	s := t.Splitter(head, n.cursor.Offset, n.cursor.Charset)
	for end := n.size - n.size%int64(s.Width); end > 0; end -= chunkSize {
		start := max(0, end-chunkSize)
		chunk, err := t.readRaw(n, make([]byte, end-start), start)
		if err != nil {
			return err
		}
		whole := 0
		for size := s.LineEnd(chunk); size > 0; size = s.LineEnd(chunk[whole:]) {
			whole += size
		}
		if whole > 0 {
			return t.jump(n.cursor, n, start+int64(whole))
		}
	}
	return nil
}

// Probe implements component.Prober.
func (t *tailer) Probe(context.Context) (findings []string, err error) {
	for _, g := range t.groups {
		l := list(fsys.OS{}, []*group{g}, nil)
		readable, problem := 0, l.problem
		for _, s := range l.files {
			if s.match.group == nil {
				continue
			}
			if f, err := l.disk.Open(s.path); err != nil {
				problem = explain(err)
			} else if f.Close() == nil {
				readable++
			}
		}
		findings, err = append(findings, fmt.Sprintf("can read %d files of %s", readable, g.pattern)), errors.Join(err, problem)
	}
	return findings, err
}
