package agent

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"millrace/internal/fsys"
	"millrace/internal/ledger"
	"millrace/internal/rejects"
	"millrace/sink/store"
	"millrace/testbed/workload"
)

// simOutput is the store, local or remote, and the jobs that read it.
type simOutput struct {
	*sim
	endpoint    string
	otherVolume bool // the local store cannot link
	jobMoves    bool // a job takes published files away

	remote map[string][]byte
	late   []func()
	strays map[string]bool // made by a call that ran after its caller had given up

	seen    map[string][]byte
	arrived map[string][]string // line → the folders that it was found in
	faults  []error
}

var currentSimOutput *simOutput

func init() {
	store.Register("sim", func(_ string, settings store.Settings) (store.Store, error) {
		return simStore{currentSimOutput, settings.Disk}, nil
	})
}

func newSimOutput(s *sim) *simOutput {
	currentSimOutput = &simOutput{sim: s, endpoint: s.pick("file://", "sim://cluster", "simobjects://bucket"), otherVolume: s.oneIn(2), jobMoves: s.oneIn(2),
		remote: map[string][]byte{}, strays: map[string]bool{}, seen: map[string][]byte{}, arrived: map[string][]string{}}
	return currentSimOutput
}

// simStore behaves like HDFS behind a bad network.
type simStore struct {
	*simOutput
	staging fsys.FS
}

var errTimeout = errors.New("timed out")

// call makes a call that may be lost, may run and lose its answer, or may run later.
func (s simStore) call(do func() error) error {
	switch {
	case s.dies():
		return errTimeout
	case s.calm:
	case s.oneIn(12):
		return errTimeout
	case s.oneIn(12):
		return errors.Join(errTimeout, do())
	case s.oneIn(12):
		s.late = append(s.late, func() { _ = do() })
		return errTimeout
	}
	if err := do(); !s.dies() {
		return err
	}
	return errTimeout
}

func (s simStore) Upload(_ context.Context, f store.File) (string, error) {
	content, err := fsys.ReadFile(s.staging, f.Staged)
	if err != nil {
		return "", err
	}
	token := f.NewHiddenName()
	return token, s.send(path.Join(f.Dir, token), content)
}

// send makes a hidden file in one call, and fills it in another.
func (s simStore) send(hidden string, content []byte) error {
	waiting := true
	defer func() { waiting = false }()
	if err := s.call(func() error { s.remote[hidden], s.strays[hidden] = nil, !waiting; return nil }); err != nil {
		return err
	}
	return s.call(func() error {
		if _, exists := s.remote[hidden]; exists {
			s.remote[hidden] = content
		}
		return nil
	})
}

func (s simStore) Commit(_ context.Context, f store.File, token string) error {
	hidden, final := path.Join(f.Dir, token), path.Join(f.Dir, f.Name)
	gone := false
	err := s.call(func() error {
		if content, exists := s.remote[hidden]; exists {
			s.remote[final] = content
			delete(s.remote, hidden)
		}
		gone = s.remote[final] == nil
		return nil
	})
	if err == nil && gone {
		return store.ErrGone
	}
	return err
}

func (s simStore) Sweep(_ context.Context, f store.File, keep string) error {
	for _, name := range slices.Sorted(maps.Keys(s.remote)) {
		if f.Owns(path.Base(name)) && path.Base(name) != keep {
			if err := s.call(func() error { delete(s.remote, name); return nil }); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s simStore) List(_ context.Context, dir string) (entries []store.Entry, err error) {
	for _, name := range slices.Sorted(maps.Keys(s.remote)) {
		if path.Dir(name) == dir {
			entries = append(entries, store.Entry{Name: path.Base(name), Size: int64(len(s.remote[name]))})
		}
	}
	return entries, s.call(func() error { return nil })
}

func (s simStore) Get(_ context.Context, name string) (io.ReadCloser, error) {
	content, exists := s.remote[name]
	if err := s.call(func() error { return nil }); err != nil || !exists {
		return nil, cmp.Or(err, fs.ErrNotExist)
	}
	return io.NopCloser(bytes.NewReader(content)), nil
}

func (s simStore) Put(_ context.Context, name string, data []byte, _ store.File) error {
	waiting := true
	defer func() { waiting = false }()
	return s.call(func() error { s.remote[name], s.strays[name] = data, !waiting; return nil })
}

func (s simStore) Delete(_ context.Context, name string) error {
	return s.call(func() error { delete(s.remote, name); return nil })
}

func (simStore) Probe(context.Context, string) error { return nil }
func (simStore) Close() error                        { return nil }

func (o *simOutput) files() map[string][]byte {
	files := maps.Clone(o.remote)
	days, _ := o.disk.List("/out")
	for _, day := range days {
		names, _ := o.disk.List("/out/" + day)
		for _, name := range names {
			content, err := fsys.ReadFile(o.disk, path.Join("/out", day, name))
			must(err)
			files[path.Join("/out", day, name)] = content
		}
	}
	return files
}

// disturb lets late calls arrive, and a job look at what is published.
func (o *simOutput) disturb() {
	for len(o.late) > 0 && o.oneIn(2) {
		i := o.random.IntN(len(o.late))
		o.late[i]()
		o.late = slices.Delete(o.late, i, i+1)
	}
	o.read(o.jobMoves)
}

func (o *simOutput) failf(format string, args ...any) {
	o.faults = append(o.faults, fmt.Errorf(format, args...))
}

// read checks every visible file. With take, it moves them out of the store and counts their lines.
func (o *simOutput) read(take bool) {
	files := o.files()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		content := files[name]
		if path.Base(name)[0] == '.' || strings.Contains(name, "/_millrace/") {
			continue
		}
		if earlier, seen := o.seen[name]; seen && !bytes.Equal(earlier, content) {
			o.failf("%s changed after it was published", name)
		}
		if o.seen[name] = content; !take {
			continue
		}
		var err error
		var unpacked io.Reader
		if unpacked, err = workload.Unpack(name, bytes.NewReader(content)); err == nil {
			content, err = io.ReadAll(unpacked)
		}
		if err != nil || !bytes.HasSuffix(content, []byte("\n")) {
			o.failf("%s is empty or not whole: %v", name, err)
		}
		for line := range strings.FieldsSeq(string(content)) {
			o.arrived[line] = append(o.arrived[line], path.Base(path.Dir(name)))
		}
		o.note("take %s", name)
		if delete(o.remote, name); o.disk.Remove(name) == nil {
			must(o.disk.Sync(path.Dir(name)))
		}
	}
}

// check compares the outcome with the model.
func (s *sim) check() error {
	o := s.output
	for _, call := range o.late {
		call()
	}
	o.read(true)
	for name := range o.files() {
		if !o.strays[name] {
			o.failf("%s was left behind", name)
		}
	}
	if staged, _ := s.disk.List("/state/sink-k1/staging"); len(staged) > 0 {
		o.failf("%v are still staged", staged)
	}
	if kept, _ := s.disk.List("/state/sink-k1/unconfirmed"); len(kept) < s.setAside || s.setAside > 0 && !o.jobMoves {
		o.failf("%d files were reported as set aside, and %d are kept", s.setAside, len(kept))
	}

	spaces, err := ledger.Read(s.disk, "/state")
	if err == nil {
		err = rejects.Each(s.disk, "/state/source-r1/rejects", spaces["source-r1/rejects"], func(r rejects.Record) error {
			o.arrived[string(r.Body)] = append(o.arrived[string(r.Body)], "")
			return nil
		})
	}
	s.app.review(o.arrived)
	for _, line := range slices.Sorted(maps.Keys(s.logs.fate)) {
		if want, got := s.logs.fate[line], o.arrived[line]; !slices.Equal(got, []string{want.folder}) && (got != nil || !want.optional) {
			o.failf("%s is in %q, and should be in %q", line, got, want.folder)
		}
		delete(o.arrived, line)
	}
	for line := range o.arrived {
		o.failf("%q was never written", line)
	}
	return errors.Join(append(o.faults[:min(len(o.faults), 5)], err)...)
}
