package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"millrace/component"
	"millrace/event"
	"millrace/internal/fsys"
)

// Spaces is the content of a ledger: values by space and key.
type Spaces map[string]map[string][]byte

func (s Spaces) apply(space string, c event.Change) {
	if c.Value == nil {
		if delete(s[space], c.Key); len(s[space]) == 0 {
			delete(s, space)
		}
		return
	}
	if s[space] == nil {
		s[space] = map[string][]byte{}
	}
	s[space][c.Key] = c.Value
}

// Update is one space's share of a transaction.
type Update struct {
	Space   string         `json:"space"`
	Changes []event.Change `json:"changes"`
}

// Ledger is an open ledger, safe for concurrent use. Only one process may have it open.
type Ledger struct {
	// Torn is set if a crash had cut the last transaction short, so that it was dropped.
	Torn bool

	disk fsys.FS
	path string

	gathering sync.Mutex
	next      *group // that has yet to be written

	mu           sync.Mutex
	spaces       Spaces
	settled      bool // the file is known to hold exactly spaces, durably
	size         int64
	snapshotSize int64
}

// group is transactions that share one record, and so one sync and one fate.
type group struct {
	updates []Update
	done    chan struct{}
	err     error
}

// Read returns the content of the ledger in dir, which another process may have open.
// The error wraps fs.ErrNotExist if there never was one.
func Read(disk fsys.FS, dir string) (Spaces, error) {
	spaces, _, err := read(disk, filepath.Join(dir, "ledger"))
	return spaces, err
}

func read(disk fsys.FS, path string) (spaces Spaces, torn bool, err error) {
	data, err := fsys.ReadFile(disk, path)
	if errors.Is(err, fs.ErrNotExist) {
		if _, markerErr := disk.Lstat(path + ".exists"); markerErr == nil {
			err = fmt.Errorf("%w: the file is gone", ErrDamaged)
		}
	} else if err == nil {
		spaces, torn, err = decode(data)
	}
	if errors.Is(err, ErrDamaged) {
		err = component.WithRemedy(err, "without it the agent cannot tell what was delivered. "+
			"Move the whole state directory aside to start afresh, which delivers again whatever the inputs still hold")
	}
	if err != nil {
		return nil, false, fmt.Errorf("ledger %s: %w", path, err)
	}
	return spaces, torn, nil
}

// Open opens the ledger in dir, or begins an empty one. It writes nothing.
func Open(disk fsys.FS, dir string) (*Ledger, error) {
	l := &Ledger{disk: disk, path: filepath.Join(dir, "ledger")}
	var err error
	if l.spaces, l.Torn, err = read(disk, l.path); errors.Is(err, fs.ErrNotExist) {
		l.spaces, err = Spaces{}, nil
	}
	return l, err
}

// Load returns a copy of one space. The values must not be modified.
func (l *Ledger) Load(space string) map[string][]byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.spaces[space])
}

// Commit stores updates durably, all or none. It keeps their values.
func (l *Ledger) Commit(updates ...Update) error {
	if !slices.ContainsFunc(updates, func(u Update) bool { return len(u.Changes) > 0 }) {
		return nil
	}
	g, first := l.join(updates)
	if !first {
		<-g.done
		return g.err
	}
	defer close(g.done)
	l.mu.Lock() // others join while the group before is being written
	defer l.mu.Unlock()
	l.gathering.Lock()
	l.next = nil
	l.gathering.Unlock()
	g.err = l.appendLocked(g.updates)
	return g.err
}

func (l *Ledger) join(updates []Update) (g *group, first bool) {
	l.gathering.Lock()
	defer l.gathering.Unlock()
	if first = l.next == nil; first {
		l.next = &group{done: make(chan struct{})}
	}
	l.next.updates = append(l.next.updates, updates...)
	return l.next, first
}

func (l *Ledger) appendLocked(updates []Update) error {
	if l.size > 4*l.snapshotSize+1<<20 {
		l.settled = false
	}
	if err := l.settleLocked(); err != nil {
		return err
	}
	record := appendRecord(nil, updates)
	err := fsys.WriteAt(l.disk, l.path, record, l.size)
	if err == nil {
		err = l.disk.Sync(l.path)
	}
	if err != nil {
		l.settled = false
		return fmt.Errorf("write the ledger: %w", err)
	}
	l.size += int64(len(record))
	for _, u := range updates {
		for _, c := range u.Changes {
			l.spaces.apply(u.Space, c)
		}
	}
	return nil
}

// Settle makes sure that a crash would leave what Load returns, and not a
// transaction that failed. Call it before acting on what is loaded.
func (l *Ledger) Settle() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.settleLocked()
}

func (l *Ledger) settleLocked() error {
	if l.settled {
		return nil
	}
	var all []Update
	for _, space := range slices.Sorted(maps.Keys(l.spaces)) {
		u := Update{Space: space}
		for _, key := range slices.Sorted(maps.Keys(l.spaces[space])) {
			u.Changes = append(u.Changes, event.Change{Key: key, Value: l.spaces[space][key]})
		}
		all = append(all, u)
	}
	snapshot := appendRecord([]byte(magic+version), all)
	if err := fsys.Replace(l.disk, l.path, bytes.NewReader(snapshot)); err != nil {
		return fmt.Errorf("write the ledger: %w", err)
	}
	if err := fsys.WriteAt(l.disk, l.path+".exists", nil, 0); err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("write the ledger: %w", err)
	}
	l.settled, l.size, l.snapshotSize = true, int64(len(snapshot)), int64(len(snapshot))
	return nil
}

// Close folds the transactions into one snapshot. Nothing is lost if it fails.
func (l *Ledger) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.size == l.snapshotSize {
		return nil
	}
	l.settled = false
	return l.settleLocked()
}

// Space returns a component's view of the ledger.
func (l *Ledger) Space(name string) component.State { return space{l, name} }

type space struct {
	ledger *Ledger
	name   string
}

func (s space) Load() map[string][]byte { return s.ledger.Load(s.name) }

func (s space) Commit(changes ...event.Change) error {
	return s.ledger.Commit(Update{s.name, changes})
}
