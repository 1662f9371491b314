package spooldir

import (
	"cmp"
	"errors"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"millrace/component"
	"millrace/internal/fsys"
)

type entry struct {
	path string
	fsys.Info
}

// scan queues the files that are not done. Those that are partly read come first.
func (s *spooler) scan() {
	noted := s.noted
	s.noted, s.readProblem, s.scanned = map[string]stamp{}, nil, time.Now()
	if s.list(s.dir, noted); s.readProblem != nil {
		s.env.Log.Warn("cannot list all of the folder", "error", s.readProblem)
	}
	if s.order == "random" {
		rand.Shuffle(len(s.queue), func(i, k int) { s.queue[i], s.queue[k] = s.queue[k], s.queue[i] })
	}
	direction := map[string]int{"oldest": 1, "youngest": -1}[s.order]
	slices.SortStableFunc(s.queue, func(a, b entry) int {
		return cmp.Or(cmp.Compare(s.partial[b.path].Offset, s.partial[a.path].Offset), direction*a.Modified.Compare(b.Modified))
	})
	s.nextScan = time.Now().Add(s.poll)
}

func (s *spooler) list(dir string, noted map[string]stamp) {
	names, err := s.env.Disk.List(dir)
	if dir == s.dir && errors.Is(err, fs.ErrNotExist) {
		s.readProblem = component.WithRemedy(err, "create the folder, or correct spoolDir")
	}
	s.doubt(err)
	for _, name := range names {
		if name[0] == '.' || strings.HasSuffix(name, s.suffix) || s.ignore != nil && s.ignore.MatchString(name) {
			continue
		}
		path := filepath.Join(dir, name)
		info, err := s.stat(path)
		_, done := s.done[path]
		switch {
		case err != nil:
			s.doubt(err)
		case info.Type.IsDir() && s.recursive && path != s.trackerDir:
			s.list(path, noted)
		case done || !info.Type.IsRegular() || s.include != nil && !s.include.MatchString(name):
		case noted[path] == stampOf(info) && s.track:
			s.noted[path] = noted[path]
		case !s.track || !s.hasNote(path, stampOf(info)):
			s.queue = append(s.queue, entry{path, info})
		}
	}
}

// doubt keeps err for the status, unless it only says that something has gone.
func (s *spooler) doubt(err error) {
	if !errors.Is(err, fs.ErrNotExist) {
		s.readProblem = cmp.Or(s.readProblem, explain(err))
	}
}

// stat follows a link to a file, but not one to a folder.
func (s *spooler) stat(path string) (fsys.Info, error) {
	own, err := s.env.Disk.Lstat(path)
	if err != nil || own.Type != fs.ModeSymlink {
		return own, err
	}
	if path, err = s.env.Disk.Resolve(path); err != nil {
		return own, err
	}
	target, err := s.env.Disk.Lstat(path)
	if target.Type.IsDir() {
		return own, err
	}
	return target, err
}
