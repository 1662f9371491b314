package taildir

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"millrace/component"
	"millrace/internal/fsys"
)

// listing is one look at the folders of the patterns, and at those that known files are in.
type listing struct {
	disk       fsys.FS
	files      map[fsys.ID]*sighting
	folders    map[string]folderState // by real path
	subfolders []string
	unseen     []string // listed, but their stat failed
	problem    error
	partial    bool // a failure may have hidden a match
}

type sighting struct {
	path  string
	info  fsys.Info
	match claim
}

type folderState int

const (
	folderAbsent folderState = iota // or empty, as a mount point is without its share
	folderListed
	folderFailed
)

// view is a folder as one group spells it.
type view struct {
	group *group
	dir   string
}

func list(disk fsys.FS, groups []*group, known []string) *listing {
	l := &listing{disk: disk, files: map[fsys.ID]*sighting{}, folders: map[string]folderState{}}
	views := map[string][]view{}
	for _, g := range groups {
		dirs, err := g.folders(disk)
		l.fail(err)
		for _, dir := range dirs {
			switch real, err := disk.Resolve(dir); {
			case err == nil:
				views[real] = append(views[real], view{g, dir})
			case !absent(err):
				l.fail(unresolved(dir, err))
			case !g.hasWildcards():
				l.problem = component.WithRemedy(fmt.Errorf("the folder %s does not exist", dir), "create it, or correct the filegroups key")
			}
		}
	}
	var links []claim
	for _, dir := range slices.Sorted(maps.Keys(views)) {
		links = append(links, l.read(dir, views[dir])...)
	}
	for _, link := range links {
		known = append(known, l.follow(link))
	}
	for _, dir := range known {
		if _, done := l.folders[dir]; !done && dir != "" {
			l.read(dir, nil)
		}
	}
	return l
}

func (l *listing) fail(err error) {
	if err != nil {
		l.problem, l.partial = explain(err), true
	}
}

// unresolved names the link, which the error for a loop of them does not.
func unresolved(path string, err error) error {
	if isDenied(err) {
		return err
	}
	return component.WithRemedy(fmt.Errorf("cannot follow %s: %w", path, err), "mend or remove the link")
}

// read notes the regular files of dir, and returns the links in it that match.
func (l *listing) read(dir string, views []view) (links []claim) {
	names, err := l.disk.List(dir)
	if l.folders[dir] = folderAbsent; len(names) > 0 {
		l.folders[dir] = folderListed
	}
	prefix := strings.TrimSuffix(dir, "/") + "/"
	for _, name := range names {
		path := prefix + name
		info, statErr := l.disk.Lstat(path)
		if statErr != nil {
			if !absent(statErr) {
				err, l.unseen = statErr, append(l.unseen, path)
			}
			continue
		}
		var match claim
		if i := slices.IndexFunc(views, func(v view) bool { return v.group.name.MatchString(name) }); i >= 0 {
			if match = (claim{views[i].group, path, path}); views[i].dir != dir {
				match.name = filepath.Join(views[i].dir, name)
			}
		}
		if info.Type.IsRegular() {
			l.note(&sighting{path, info, match})
		} else if info.Type.IsDir() {
			l.subfolders = append(l.subfolders, path)
		} else if info.Type == fs.ModeSymlink && match.group != nil {
			links = append(links, match)
		}
	}
	if err != nil && !absent(err) {
		l.folders[dir] = folderFailed
		l.fail(err)
	}
	return links
}

// mayCopyUnseen reports whether path is named after a file that could not be looked at.
// It could be a copy of that one, which only a later scan can tell.
func (l *listing) mayCopyUnseen(path string) bool {
	return slices.ContainsFunc(l.unseen, func(unseen string) bool { return namedAfter(path, unseen) })
}

// follow notes the file that a matching link leads to, and returns its folder.
func (l *listing) follow(link claim) string {
	target, err := l.disk.Resolve(link.origin)
	var info fsys.Info
	if err == nil {
		info, err = l.disk.Lstat(target)
	}
	if err != nil && !absent(err) {
		l.fail(unresolved(link.origin, err))
	}
	if err != nil || !info.Type.IsRegular() {
		return ""
	}
	l.note(&sighting{target, info, claim{link.group, target, link.name}})
	return filepath.Dir(target)
}

// note keeps one name for a file that has several: the first that matches.
func (l *listing) note(s *sighting) {
	if earlier := l.files[s.info.ID]; earlier == nil || earlier.match.group == nil && s.match.group != nil {
		l.files[s.info.ID] = s
	}
}

// scan brings the nodes up to date with the disk.
func (t *tailer) scan() *listing {
	known, sought := map[string]bool{}, map[string]bool{}
	for _, c := range t.cursors.all {
		known[c.Path[:max(1, strings.LastIndexByte(c.Path, '/'))]] = true
		if c.node == nil && !c.Settled {
			sought[c.Origin] = true
		}
	}
	l := list(t.env.Disk, t.groups, slices.Sorted(maps.Keys(known)))
	l.readArchives(sought)
	if l.problem != nil && (t.problem == nil || t.problem.Error() != l.problem.Error()) {
		t.env.Log.Warn("cannot look at every file", "error", l.problem)
	}
	t.problem, t.folders, t.byPath = l.problem, slices.Sorted(maps.Keys(l.folders)), make(map[string]*node, len(l.files))

	now := time.Now()
	for id, s := range l.files {
		n := t.nodes[id]
		if n == nil {
			n = &node{id: id}
			t.nodes[id] = n
			n.observe(s.info)
			n.changed = slices.MinFunc([]time.Time{now, s.info.Modified}, time.Time.Compare)
		} else {
			n.observe(s.info)
			if l.partial && s.path == n.path {
				s.match = cmp.Or(s.match, n.match)
			}
			if s.path != n.path || s.match != n.match {
				n.changed = now
			}
		}
		if s.path != n.path {
			n.gzip = strings.HasSuffix(s.path, gzipExtension) || n.gzip && n.file != nil
		}
		n.path, n.match, n.unlisted, n.spentBy, t.byPath[s.path] = s.path, s.match, false, 0, n
	}
	missing := t.sortedNodes(func(n *node) bool {
		return l.files[n.id] == nil && !n.unlisted && l.folders[filepath.Dir(n.path)] != folderFailed
	})
	for _, n := range missing {
		if n.unlisted, n.changed = true, now; n.file == nil || n.claimed.group == nil {
			t.lose(n, false)
			t.closeNode(n)
		}
	}
	return l
}
