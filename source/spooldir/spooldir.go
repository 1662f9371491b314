package spooldir

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"millrace/component"
	"millrace/event"
	"millrace/internal/fsys"
	"millrace/source"
)

type spooler struct {
	settings
	env  component.Env
	wake chan struct{}

	mu      sync.Mutex
	resumed bool
	partial map[string]record // by path: files that are partly read
	done    map[string]record // read to the end, and not yet marked
	durable []string          // those of done that may be marked
	stuck   []string          // and those that could not be
	noted   map[string]stamp  // files known to have a note in the tracker folder

	queue    []entry
	current  *file
	scanned  time.Time // when the last scan began; zero before the first
	nextScan time.Time
	through  time.Time // all that was in the folder by then has been read

	readProblem, markProblem error
}

func (s *spooler) Open(env component.Env) error {
	s.env, s.wake = env, make(chan struct{}, 1)
	return nil
}

func (s *spooler) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closeFile(); !s.resumed {
		return nil
	}
	return errors.Join(s.markDurable(), s.leaveTracker())
}

func (s *spooler) closeFile() {
	if s.current != nil {
		_ = s.current.Close() // it was only read
		s.current = nil
	}
}

// Places implements component.Locator.
func (s *spooler) Places() []string { return []string{s.dir} }

// Probe implements component.Prober.
func (s *spooler) Probe(context.Context) ([]string, error) {
	s.env, s.partial = component.Env{Disk: fsys.OS{}, Log: slog.New(slog.DiscardHandler)}, map[string]record{}
	s.scan()
	for _, e := range s.queue {
		s.readProblem = cmp.Or(s.readProblem, explain(fsys.Read(s.env.Disk, e.path, func(io.Reader) error { return nil })))
	}
	return []string{fmt.Sprintf("%d files wait in %s", len(s.queue), s.dir)}, s.readProblem
}

func (s *spooler) Resume(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closeFile()
	s.partial, s.done = map[string]record{}, map[string]record{}
	s.durable, s.stuck, s.queue, s.scanned, s.through = nil, nil, nil, time.Time{}, time.Time{}
	if err := s.adoptTracker(); err != nil {
		return err
	}
	records, err := component.Records[record](s.env.State.Load(), recordPrefix)
	if err != nil {
		return err
	}
	var forgotten []event.Change
	for path, r := range records {
		// A file that is gone may be on a share that will be back, so it is not soon forgotten.
		const longAgo = 30 * 24 * time.Hour
		switch _, err := s.env.Disk.Lstat(path); {
		case r.Done:
			s.done[path], s.durable = *r, append(s.durable, path)
		case errors.Is(err, fs.ErrNotExist) && time.Since(r.Read) > longAgo:
			forgotten = append(forgotten, forget(path))
		default:
			s.partial[path] = *r
		}
	}
	s.resumed = true
	return s.env.State.Commit(forgotten...)
}

func (s *spooler) Read(_ context.Context, b *event.Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	due := s.scanned.IsZero() || len(s.queue) == 0 && !s.env.Once && time.Now().After(s.nextScan)
	if due {
		s.durable, s.stuck, s.markProblem = append(s.durable, s.stuck...), nil, nil
	}
	if err := s.markDurable(); err != nil {
		return err
	}
	if due {
		s.scan()
	}
	for len(s.queue) > 0 {
		path := s.queue[0].path
		more, err := s.readFile(path, b)
		if !more {
			s.closeFile()
			s.queue = s.queue[1:]
		}
		if err == nil && len(b.Position) > 0 {
			b.Urgent = s.env.Once && len(s.queue) == 0 // the run ends only when its files are marked
			return nil
		}
		if b.Reset(); err != nil && !errors.Is(err, fs.ErrNotExist) {
			s.readProblem = explain(err)
			s.env.Log.Warn("cannot read a file; the others go on", "file", path, "error", s.readProblem)
		}
	}
	if s.env.Once && len(s.done) == len(s.stuck) {
		return io.EOF
	}
	return source.ErrIdle
}

// readFile fills b with a file's next events and its new record, if there is anything new.
func (s *spooler) readFile(path string, b *event.Batch) (more bool, err error) {
	if s.current == nil {
		if s.current, err = s.open(path); err != nil {
			return false, err
		}
	}
	f := s.current
	if err := f.refresh(s.settle, s.env.Once); err != nil {
		return false, err
	}
	before := f.record
	if err := f.advance(s.deserializer, b); errors.Is(err, errChanged) {
		s.env.Log.Warn("a file was changed or replaced before it was complete, so it is read from its start", "file", path, "bytesRead", before.Offset)
		b.Reset()
		f.record, f.container = record{}, nil
		b.Position = s.store(f)
		return before.Offset > 0, nil
	} else if err != nil || f.Offset == before.Offset && !f.Done {
		return false, err
	}
	b.Origin, b.Position = path, s.store(f)
	if s.pathHeader != "" {
		b.SetShared(s.pathHeader, path)
	}
	if s.nameHeader != "" {
		b.SetShared(s.nameHeader, filepath.Base(path))
	}
	if f.Done {
		b.OnDurable = func() { s.becameDurable(path) }
	}
	return f.Offset < f.size, nil
}

// open opens a file with the record that it has, perhaps under an earlier name.
func (s *spooler) open(path string) (*file, error) {
	f, err := openFile(s.env.Disk, path)
	if err != nil {
		return nil, err
	}
	r, known := s.partial[path]
	if known {
		// The record of a file that was marked may outlive a crash, and its name be used again meanwhile.
		if reused := r.Done && r.Inode != f.inode && r.Modified != f.modified; !reused {
			f.record, f.Done = r, false
		}
		return f, nil
	}
	for other, r := range s.partial {
		if r.Inode != f.inode || r.Done {
			continue
		}
		if now, err := s.stat(other); errors.Is(err, fs.ErrNotExist) || err == nil && now.ID.Inode != r.Inode {
			f.record, f.formerPath = r, other
			break
		}
	}
	return f, nil
}

// store notes f's record, and returns the changes that do so in the ledger.
func (s *spooler) store(f *file) []event.Change {
	changes := []event.Change{component.Put(recordPrefix+f.path, f.record)}
	if f.formerPath != "" {
		delete(s.partial, f.formerPath)
		changes, f.formerPath = append(changes, forget(f.formerPath)), ""
	}
	if s.partial[f.path] = f.record; f.Done {
		s.done[f.path] = f.record
		delete(s.partial, f.path)
	}
	return changes
}

func (s *spooler) becameDurable(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.durable = append(s.durable, path)
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *spooler) Wait(ctx context.Context) {
	select {
	case <-s.wake:
	case <-time.After(s.poll):
	case <-ctx.Done():
	}
}

// Watermark implements source.Watermarker. A file that cannot be read holds it back.
func (s *spooler) Watermark() event.Watermark {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queue) == 0 && s.readProblem == nil {
		s.through = s.scanned
	}
	return event.Watermark{Time: s.through}
}

// Status implements component.Reporter.
func (s *spooler) Status() component.Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	status := component.Status{Problem: cmp.Or(s.markProblem, s.readProblem)}
	for _, e := range s.queue {
		status.Bytes += max(0, e.Size-s.partial[e.path].Offset)
		status.Since = s.scanned
	}
	return status
}

func explain(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return component.WithRemedy(err, "let the agent's user read the files and write to their folder")
	}
	return err
}
