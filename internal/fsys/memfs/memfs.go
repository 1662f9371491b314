// Package memfs is a file system in memory for tests. It can fail any call, and
// can lose, as a power cut does, whatever was not synced.
package memfs

import (
	"io/fs"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"millrace/internal/fsys"
)

// FS is one process's view of a volume. It has no symbolic links.
type FS struct {
	*volume
	// Fault, if set, is asked before each call. An error fails the call; a failed
	// write may still have written a part, and a failed sync loses what it covered.
	Fault func(op Op) error
}

// Op describes a call.
type Op struct {
	Name, Path string
	IsDir      bool
	Mutates    bool
	Data       []byte // of a read, once it is filled: Fault may garble it
}

// ErrSkip, from Fault, makes a sync succeed without doing anything.
const ErrSkip = syscall.EALREADY

type volume struct {
	mu     sync.Mutex
	random *rand.Rand
	root   *inode
	inodes map[uint64]*inode
	device uint64
	free   int64
}

type inode struct {
	number   uint64
	modified time.Time
	opens    int

	data, durableData       []byte
	entries, durableEntries map[string]*inode // nil for a file
	unsynced                []change
}

// change is a write, a truncation, or a set of directory entries that change together.
type change struct {
	offset   int64
	data     []byte
	truncate bool
	entries  map[string]*inode
}

// New returns an empty file system. random decides what failures and power cuts leave behind.
func New(random *rand.Rand) *FS {
	v := &volume{random: random, inodes: map[uint64]*inode{}, device: 1, free: 1 << 40}
	v.root = &inode{entries: map[string]*inode{}, durableEntries: map[string]*inode{}}
	return &FS{volume: v}
}

// View returns the same volume for another process, with a Fault of its own.
func (m *FS) View(fault func(Op) error) *FS { return &FS{m.volume, fault} }

// enter asks Fault and takes the lock.
func (m *FS) enter(op Op) (err error) {
	if m.Fault != nil {
		err = m.Fault(op)
	}
	m.mu.Lock()
	return pathError(op.Name, op.Path, err)
}

func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}

func (v *volume) find(path string) *inode {
	n := v.root
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' }) {
		if n = n.entries[name]; n == nil {
			return nil
		}
	}
	return n
}

// with runs do on an existing file or directory.
func (m *FS) with(op Op, do func(*inode) error) error {
	err := m.enter(op)
	defer m.mu.Unlock()
	if err != nil {
		return err
	}
	n := m.find(op.Path)
	if n == nil {
		return pathError(op.Name, op.Path, syscall.ENOENT)
	}
	return pathError(op.Name, op.Path, do(n))
}

// add puts the inode that create returns at a new path.
func (m *FS) add(op, path string, create func() *inode) (n *inode, err error) {
	err = m.enter(Op{Name: op, Path: path, Mutates: true})
	defer m.mu.Unlock()
	if err != nil {
		return nil, err
	}
	switch dir := m.find(filepath.Dir(path)); {
	case m.find(path) != nil:
		return nil, pathError(op, path, syscall.EEXIST)
	case dir == nil:
	default:
		if n = create(); n != nil {
			dir.record(change{entries: map[string]*inode{filepath.Base(path): n}})
			return n, nil
		}
	}
	return nil, pathError(op, path, syscall.ENOENT)
}

// newInode takes the lowest free number, as ext4 does.
func (v *volume) newInode() *inode {
	used := map[uint64]bool{}
	var mark func(*inode)
	mark = func(n *inode) {
		used[n.number] = true
		for _, child := range n.entries {
			mark(child)
		}
	}
	mark(v.root)
	number := uint64(1)
	for used[number] || v.inodes[number] != nil && v.inodes[number].opens > 0 {
		number++
	}
	v.inodes[number] = &inode{number: number, modified: time.Now()}
	return v.inodes[number]
}

func (n *inode) record(c change) {
	n.data, n.unsynced, n.modified = c.apply(n.data, n.entries), append(n.unsynced, c), time.Now()
}

func (c change) apply(data []byte, entries map[string]*inode) []byte {
	for name, n := range c.entries {
		if entries[name] = n; n == nil {
			delete(entries, name)
		}
	}
	if missing := int(c.offset) + len(c.data) - len(data); missing > 0 {
		data = append(data, make([]byte, missing)...)
	}
	if copy(data[c.offset:], c.data); c.truncate {
		return data[:c.offset]
	}
	return data
}

func (m *FS) Open(path string) (fsys.File, error)   { return m.open("open", path) }
func (m *FS) Update(path string) (fsys.File, error) { return m.open("update", path) }

func (m *FS) open(op, path string) (f fsys.File, err error) {
	err = m.with(Op{Name: op, Path: path}, func(n *inode) error {
		n.opens++
		f = &file{m, n, path}
		return nil
	})
	return f, err
}

func (m *FS) Create(path string) (fsys.File, error) {
	n, err := m.add("create", path, func() *inode {
		n := m.newInode()
		n.opens++
		return n
	})
	if err != nil {
		return nil, err
	}
	return &file{m, n, path}, nil
}

func (*FS) Evict(string) {}

func (m *FS) Mkdir(path string, _ fs.FileMode) error {
	_, err := m.add("mkdir", path, func() *inode {
		n := m.newInode()
		n.entries, n.durableEntries = map[string]*inode{}, map[string]*inode{}
		return n
	})
	return err
}

func (m *FS) Link(from, to string) error {
	_, err := m.add("link", to, func() *inode { return m.find(from) })
	return err
}

func (m *FS) Rename(from, to string) error {
	return m.with(Op{Name: "rename", Path: from, Mutates: true}, func(n *inode) error {
		source, target := m.find(filepath.Dir(from)), m.find(filepath.Dir(to))
		switch {
		case target == nil:
			return syscall.ENOENT
		case source == target:
			source.record(change{entries: map[string]*inode{filepath.Base(from): nil, filepath.Base(to): n}})
		default:
			source.record(change{entries: map[string]*inode{filepath.Base(from): nil}})
			target.record(change{entries: map[string]*inode{filepath.Base(to): n}})
		}
		return nil
	})
}

func (m *FS) Remove(path string) error {
	return m.with(Op{Name: "remove", Path: path, Mutates: true}, func(n *inode) error {
		if len(n.entries) > 0 {
			return syscall.ENOTEMPTY
		}
		m.find(filepath.Dir(path)).record(change{entries: map[string]*inode{filepath.Base(path): nil}})
		return nil
	})
}

func (m *FS) Lstat(path string) (info fsys.Info, err error) {
	err = m.with(Op{Name: "stat", Path: path}, func(n *inode) error {
		info = m.infoOf(n)
		return nil
	})
	return info, err
}

func (v *volume) infoOf(n *inode) fsys.Info {
	info := fsys.Info{ID: fsys.ID{Device: v.device, Inode: n.number}, Size: int64(len(n.data)), Modified: n.modified}
	if n.entries != nil {
		info.Type = fs.ModeDir
	}
	return info
}

func (m *FS) List(dir string) (names []string, err error) {
	err = m.with(Op{Name: "list", Path: dir}, func(n *inode) error {
		names = slices.Sorted(maps.Keys(n.entries))
		return nil
	})
	return names, err
}

func (m *FS) Resolve(path string) (string, error) {
	return path, m.with(Op{Name: "resolve", Path: path}, func(*inode) error { return nil })
}

func (m *FS) Space(path string) (space fsys.Space, err error) {
	err = m.with(Op{Name: "statfs", Path: path}, func(*inode) error {
		space = fsys.Space{Total: 1 << 40, Free: m.free}
		return nil
	})
	return space, err
}

// SetFree sets the free space that Space reports.
func (m *FS) SetFree(bytes int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.free = bytes
}

// SetModified sets a file's time, as gzip does for its output.
func (m *FS) SetModified(path string, t time.Time) error {
	return m.with(Op{Name: "utime", Path: path}, func(n *inode) error {
		n.modified = t
		return nil
	})
}

// Remount changes the device number, as mounting a network share again does.
func (m *FS) Remount() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.device++
}
