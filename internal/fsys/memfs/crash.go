package memfs

import (
	"errors"
	"maps"
	"slices"
	"syscall"
)

// ErrKilled, from Fault, stands for a process that is dead: its call does nothing at all.
const ErrKilled = syscall.EOWNERDEAD

// Killed reports whether err comes from ErrKilled.
func Killed(err error) bool { return errors.Is(err, ErrKilled) }

func (m *FS) Sync(paths ...string) error {
	for _, path := range paths {
		if err := m.sync(path); err != nil && !errors.Is(err, ErrSkip) {
			return err
		}
	}
	return nil
}

func (m *FS) sync(path string) error {
	m.mu.Lock()
	n := m.find(path)
	m.mu.Unlock()
	if n == nil {
		return pathError("sync", path, syscall.ENOENT)
	}
	err := m.enter(Op{Name: "sync", Path: path, IsDir: n.entries != nil, Mutates: true})
	defer m.mu.Unlock()
	switch {
	case err == nil:
		n.settle(func(c change) (change, bool) { return c, true })
	case n.entries == nil && !Killed(err) && !errors.Is(err, ErrSkip):
		// Linux marks the pages clean, so a later sync succeeds without having written them.
		n.settle(m.perhaps)
	}
	return err
}

// settle makes durable those of the unsynced changes that survive.
func (n *inode) settle(survives func(change) (change, bool)) {
	for _, c := range n.unsynced {
		if c, ok := survives(c); ok {
			n.durableData = c.apply(n.durableData, n.durableEntries)
		}
	}
	n.unsynced = nil
}

// perhaps keeps a change, tears it, or drops it.
func (v *volume) perhaps(c change) (change, bool) {
	switch v.random.IntN(5) {
	case 0:
		c.data = c.data[:v.random.IntN(len(c.data)+1)]
	case 1, 2:
		return c, false
	}
	return c, true
}

// Kill closes every descriptor, as the death of the processes does. What they wrote stays in the cache.
func (m *FS) Kill() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, n := range m.inodes {
		n.opens = 0
	}
}

// CutPower leaves what was synced, and a random share of the rest.
func (m *FS) CutPower() {
	m.Kill()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.inodes = map[uint64]*inode{}
	seen := map[*inode]bool{}
	var revert func(*inode)
	revert = func(n *inode) {
		if seen[n] {
			return
		}
		seen[n] = true
		n.settle(m.perhaps)
		n.data, n.entries, n.opens = slices.Clone(n.durableData), maps.Clone(n.durableEntries), 0
		for _, name := range slices.Sorted(maps.Keys(n.entries)) {
			revert(n.entries[name])
		}
		// A deleted file that comes back may find its number taken. The one that took it keeps it.
		if other := m.inodes[n.number]; other != nil {
			older := slices.MinFunc([]*inode{other, n}, func(a, b *inode) int { return a.modified.Compare(b.modified) })
			older.number = m.random.Uint64() | 1<<63
			m.inodes[other.number] = other
		}
		m.inodes[n.number] = n
	}
	revert(m.root)
}

// OpenFiles returns the number of descriptors that are open.
func (m *FS) OpenFiles() (count int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, n := range m.inodes {
		count += n.opens
	}
	return count
}
