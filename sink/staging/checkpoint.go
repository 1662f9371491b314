package staging

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"millrace/component"
	"millrace/event"
	"millrace/internal/fsys"
	"millrace/sink"
	"millrace/sink/format"
)

const recordPrefix = "file/"

// record is a staged file in the ledger. It holds all that publishing needs, so
// that a changed configuration cannot strand the file.
type record struct {
	Endpoint    string `json:"endpoint"`
	Root        string `json:"root"`
	Dir         string `json:"dir"`
	Name        string `json:"name"`
	InUsePrefix string `json:"inUsePrefix,omitempty"`
	InUseSuffix string `json:"inUseSuffix,omitempty"`
	Format      string `json:"format"`

	Finish format.Finish `json:"finish,omitzero"`

	Started  time.Time `json:"started"`
	Events   int64     `json:"events"`
	Late     int64     `json:"late,omitempty"`
	End      time.Time `json:"end,omitzero"`    // of its bucket
	Holds    bool      `json:"holds,omitempty"` // it has events that came in time, so its bucket waits for it
	Size     int64     `json:"size"`
	Checksum uint32    `json:"crc32c"`

	Sealed            bool   `json:"sealed,omitempty"`
	Token             string `json:"token,omitempty"`         // of the upload, once it is complete
	ConvertedSize     int64  `json:"convertedSize,omitempty"` // of the upload, if Finish has a conversion
	ConvertedChecksum uint32 `json:"convertedCrc32c,omitempty"`
}

func (r *record) put(id string) event.Change { return component.Put(recordPrefix+id, r) }

// WantsCheckpoint implements sink.Eager.
func (s *Sink) WantsCheckpoint() bool { return s.ripe >= 64<<20 }

func (s *Sink) Prepare(_ context.Context, last bool) (changes []event.Change, err error) {
	now, passed := time.Now(), s.passed()
	s.ending = last
	for _, f := range s.openFiles() {
		due := !f.deadline.IsZero() && !now.Before(f.deadline) || s.Roll.Idle > 0 && now.Sub(f.written) >= s.Roll.Idle
		if awaited := f.Holds && !f.End.After(passed); due || awaited || last || s.crowded {
			if err := s.seal(f); err != nil {
				return nil, err
			}
		}
	}
	for _, f := range s.touched {
		if err := s.frames.cut(f); err != nil {
			return nil, err
		}
	}
	if err := s.frames.drain(0); err != nil {
		return nil, err
	}

	var paths []string
	created := false
	for _, f := range s.touched {
		if f.Sealed {
			if err := s.frames.end(f.id, &f.record); err != nil {
				return nil, err
			}
		}
		if f.Size > f.synced {
			paths, created = append(paths, filepath.Join(s.dir, f.id)), created || f.synced == 0
		}
		changes = append(changes, f.put(f.id))
	}
	if s.shipping { // the input still has these events, so nothing need be durable here
		return nil, nil
	}
	if created {
		paths = append(paths, s.dir)
	}
	return changes, s.env.Disk.Sync(paths...)
}

func (s *Sink) Commit(context.Context) (tasks []sink.Task, err error) {
	if s.noteCheckpoint(); !s.shipping {
		for _, p := range s.sealed {
			tasks = append(tasks, p.task())
		}
		s.sealed = nil
	}
	return append(tasks, s.watermarkTasks()...), nil
}

func (s *Sink) noteCheckpoint() {
	for _, f := range s.touched {
		f.touched, f.synced = false, f.Size
		s.backlog.set(f.id, &f.record)
		if f.Sealed {
			s.sealed = append(s.sealed, &publication{sink: s, id: f.id, record: f.record})
		}
	}
	s.counters.undated.Add(float64(s.oddities.undated))
	s.counters.late.Add(float64(s.oddities.late))
	s.counters.missingHeader.Add(float64(s.oddities.missingHeader))
	s.touched, s.ripe, s.oddities, s.frames.written = nil, 0, oddities{}, 0
}

func (s *Sink) Recover(context.Context) (tasks []sink.Task, err error) {
	s.open, s.touched, s.ripe, s.sealed, s.oddities = map[fileKey]*file{}, nil, 0, nil, oddities{}
	s.frames = framer{disk: s.env.Disk, dir: s.dir}
	records, err := component.Records[record](s.env.State.Load(), recordPrefix)
	if err != nil {
		return nil, err
	}
	before := s.backlog.status().Events
	s.backlog.reset(records)
	s.counters.returned.Add(float64(max(0, before-s.backlog.status().Events)))
	if tasks, err = s.recoverWatermarks(); err != nil {
		return nil, err
	}
	if err := s.dropUnrecorded(records); err != nil {
		return nil, err
	}

	var paths []string
	var changes []event.Change
	for _, id := range slices.Sorted(maps.Keys(records)) {
		r, path := records[id], filepath.Join(s.dir, id)
		if !r.Sealed {
			// Publishing reports a file that is missing, or was shorter than this.
			if err := truncate(s.env.Disk, path, r.Size); err == nil {
				if err := s.frames.end(id, r); err != nil {
					return nil, err
				}
				paths = append(paths, path)
			} else if !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
			r.Sealed = true
			changes = append(changes, r.put(id))
		}
		uploaded := r.Token != ""
		tasks = append(tasks, (&publication{sink: s, id: id, record: *r, retried: true, recorded: uploaded, renaming: uploaded}).task())
	}
	if err := s.env.Disk.Sync(paths...); err != nil {
		return nil, err
	}
	return tasks, s.env.State.Commit(changes...)
}

func (s *Sink) dropUnrecorded(records map[string]*record) error {
	if err := fsys.MakeDirs(s.env.Disk, s.dir, 0o700); err != nil {
		return err
	}
	names, err := s.env.Disk.List(s.dir)
	for _, name := range names {
		if records[name] == nil {
			err = errors.Join(err, s.env.Disk.Remove(filepath.Join(s.dir, name)))
		}
	}
	return err
}

func truncate(disk fsys.FS, path string, size int64) error {
	f, err := disk.Update(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Truncate(size), f.Close())
}
