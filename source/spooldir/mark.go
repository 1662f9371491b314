package spooldir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"millrace/component"
	"millrace/event"
	"millrace/internal/fsys"
)

// markDurable marks the files whose events are all durable, and then forgets them.
func (s *spooler) markDurable() error {
	var marked, touched []string
	made := map[string]bool{}
	for _, path := range s.durable {
		r := s.done[path]
		info, err := s.stat(path)
		var written []string
		switch {
		case err == nil && stampOf(info) != r.stamp():
			s.partial[path] = r // the next scan finds it, and the fingerprint says where to go on
			delete(s.done, path)
			continue
		case err == nil:
			written, err = s.mark(path, r, made)
		case errors.Is(err, fs.ErrNotExist):
			// It was marked before a crash, which that mark may yet not outlive.
			written = []string{filepath.Dir(path)}
			if _, err = s.env.Disk.Lstat(written[0]); errors.Is(err, fs.ErrNotExist) && written[0] != s.dir {
				written, err = nil, nil
			}
		}
		if err != nil {
			s.failToMark(err, path)
		} else {
			marked, touched = append(marked, path), append(touched, written...)
		}
	}
	if s.durable = nil; len(marked) == 0 {
		return nil
	}
	slices.Sort(touched)
	if err := s.env.Disk.Sync(slices.Compact(touched)...); err != nil {
		s.failToMark(err, marked...)
		return nil
	}
	var changes []event.Change
	for _, path := range marked {
		delete(s.done, path)
		changes = append(changes, forget(path))
	}
	return s.env.State.Commit(changes...)
}

func (s *spooler) failToMark(err error, paths ...string) {
	s.stuck, s.markProblem = append(s.stuck, paths...), explain(fmt.Errorf("cannot mark a file as complete: %w", err))
	s.env.Log.Warn("a file is delivered but not marked; it is not read again", "error", s.markProblem)
}

// mark returns what has to be synced for the mark to last. made holds the tracker's folders that are known to be durable.
func (s *spooler) mark(path string, r record, made map[string]bool) (touched []string, err error) {
	disk, dir := s.env.Disk, []string{filepath.Dir(path)}
	switch {
	case s.track:
		note := s.notePath(path)
		folder := filepath.Dir(note)
		if !made[folder] {
			err = fsys.MakeDirs(disk, folder, 0o755)
			made[folder] = err == nil
		}
		if err := errors.Join(err, fsys.Discard(disk, note)); err != nil {
			return nil, err
		}
		return []string{note, folder}, fsys.WriteAt(disk, note, component.Put("", r).Value, 0)
	case s.delete && !r.Keep:
		return dir, disk.Remove(path)
	}
	// A name may be used again, and the earlier file is not ours to overwrite.
	for name, n := path+s.suffix, 1; ; name, n = fmt.Sprintf("%s.%d%s", path, n, s.suffix), n+1 {
		if _, err := disk.Lstat(name); errors.Is(err, fs.ErrNotExist) {
			return dir, disk.Rename(path, name)
		} else if err != nil {
			return nil, err
		}
	}
}

func (s *spooler) notePath(path string) string {
	return filepath.Join(s.trackerDir, strings.TrimPrefix(path, s.dir)) + s.suffix
}

// hasNote reports whether the tracker folder says to leave a file alone. Our notes hold the file's
// record, so that one which has changed since is read on, or anew. Flume's are empty, and have only their time.
func (s *spooler) hasNote(path string, now stamp) bool {
	if _, begun := s.partial[path]; begun {
		return false
	}
	var note []byte
	info, err := s.env.Disk.Lstat(s.notePath(path))
	if err == nil && info.Size > 0 {
		note, err = fsys.ReadFile(s.env.Disk, s.notePath(path))
	}
	if s.doubt(err); err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	var r record
	if ours := json.Unmarshal(note, &r) == nil; ours && r.stamp() == now || !ours && now.modified <= info.Modified.UnixNano() {
		s.noted[path] = now
		return true
	}
	r.Done = false
	s.partial[path] = r
	return false
}
