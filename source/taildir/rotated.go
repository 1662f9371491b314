package taildir

import (
	"cmp"
	"path/filepath"
	"slices"
)

// claimRotated gives a cursor to each rotated file of a followed log that was never seen under the log's own name.
func (t *tailer) claimRotated(l *listing) {
	for _, n := range t.sortedNodes(func(n *node) bool { return n.cursor == nil && !n.unlisted }) {
		origin := t.originOf(n)
		generations := t.cursors.byOrigin[origin]
		if len(generations) == 0 || l.mayCopyUnseen(n.path) {
			continue
		}
		known := generations[len(generations)-1]
		if known.group == nil {
			continue
		}
		// The log may have been followed under an earlier pattern.
		since := known.group.since.UnixNano()
		if n.modified <= min(since, cmp.Or(generations[0].Begun, since)) {
			continue
		}
		if live := t.byPath[origin]; live != nil && live.cursor != nil && !live.cursor.unread() && n.modified > live.cursor.Begun {
			continue // written while the present file was being read, so not one that came before it
		}
		for _, c := range generations {
			c.Settled = c.Settled || c.node == nil && c.unread()
		}
		t.bind(t.cursors.add(claim{known.group, origin, known.name()}), n)
	}
}

// originOf returns the log that n was rotated from, or "". A name such as app.2.log or old/app.log.2
// could be anybody's, so it counts only once an earlier file of that log has been given one like it.
func (t *tailer) originOf(n *node) string {
	if origin := rotatedFrom(n.path); len(t.cursors.byOrigin[origin]) > 0 {
		return origin
	}
	for _, origin := range shorterNames(n.path) {
		if slices.ContainsFunc(t.cursors.byOrigin[origin], func(c *cursor) bool {
			return c.node != nil && c.Path != origin && c.Modified <= n.modified && scheme(c.Path) == scheme(n.path)
		}) {
			return origin
		}
	}
	return ""
}

// findLost looks for the content of lost cursors in the unread files beside them, and one folder down.
func (t *tailer) findLost() (found bool) {
	folders := map[string]bool{}
	for _, c := range t.cursors.lost() {
		if !c.unread() {
			folders[filepath.Dir(c.Path)] = true
		}
	}
	if len(folders) == 0 {
		return false
	}
	nodes := t.sortedNodes(func(n *node) bool {
		dir := filepath.Dir(n.path)
		return (n.cursor == nil || n.cursor.unread()) && !n.unlisted && n.size > 0 &&
			n.compared != comparison{n.stamp, t.cursors.losses} && (folders[dir] || folders[filepath.Dir(dir)])
	})
	// Every file has its chance to hold a cursor's whole content before one may take it with a part.
	for _, least := range []likeness{whole, part} {
		for _, n := range nodes {
			if n.cursor == nil && least == whole || n.cursor != nil && n.cursor.unread() {
				adopted, err := t.adopt(n, least)
				if found = found || adopted; err == nil || isDenied(err) {
					n.compared = comparison{n.stamp, t.cursors.losses}
				}
			}
		}
	}
	return found
}

// readArchives adds the subfolders, such as logrotate's olddir, that hold a file named after one of the sought logs.
func (l *listing) readArchives(sought map[string]bool) {
	parents := map[string]bool{}
	for origin := range sought {
		parents[filepath.Dir(origin)] = true
	}
	for _, dir := range l.subfolders {
		if _, done := l.folders[dir]; done || !parents[filepath.Dir(dir)] {
			continue
		}
		names, _ := l.disk.List(dir) // nobody asked for this folder, so it need not be readable
		if slices.ContainsFunc(names, func(name string) bool {
			return slices.ContainsFunc(shorterNames(dir+"/"+name), func(path string) bool { return sought[path] })
		}) {
			l.read(dir, nil)
		}
	}
}
