package warehouse

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/cryptotest"
	"testing/synctest"

	"millrace/internal/fsys"
	"millrace/internal/fsys/memfs"
	"millrace/sink/catalog"
	"millrace/sink/store"
	_ "millrace/sink/store/local"
	"millrace/testbed/rig"
)

// site is a complete bucket on a disk that can lose power.
type site struct {
	t     *testing.T
	disk  *memfs.FS
	lines []string
}

func (s *site) open(disk fsys.FS) Warehouse {
	st, err := store.Open("file://", store.Settings{Disk: disk})
	rig.Must(s.t, err)
	return Warehouse{catalog.Root{Files: st, Path: "/root"}.By("writer"), st}
}

func (s *site) publish() {
	line := fmt.Sprintf("line%03d\n", len(s.lines))
	name, w := fmt.Sprintf("log.%03d-aaaaaaaaaaaaa", len(s.lines)), s.open(s.disk)
	s.lines = append(s.lines, line)
	rig.Must(s.t, w.Files.Put(s.t.Context(), "/root/day/"+name, []byte(line), store.File{Dir: "/root/day"}))
	rig.Must(s.t, new(catalog.Receipts).Add(s.t.Context(), w.Root, "day",
		catalog.Receipt{Name: name, Format: "text", Events: 1, Size: int64(len(line)), Checksum: crc32.Checksum([]byte(line), castagnoli)}))
}

func (s *site) compact(disk fsys.FS, target int64) error {
	_, err := (&Survey{Warehouse: s.open(disk)}).Compact(context.Background(), "day", target, Scratch{disk, "/tmp"})
	return err
}

// look checks what a reader sees: never a line missing, and none twice while the bucket has its marker.
func (s *site) look() (files int) {
	s.t.Helper()
	f, err := s.open(s.disk).list(s.t.Context(), "day")
	rig.Must(s.t, err)
	var seen []string
	names, _ := s.disk.List("/root/day")
	if slices.ContainsFunc(names, func(name string) bool { return name != catalog.Marker && strings.Contains(name, catalog.Marker) }) {
		s.t.Fatalf("a kill now would leave a draft of the marker: %v", names)
	}
	for name := range f.files {
		text, err := fsys.ReadFile(s.disk, "/root/day/"+name)
		rig.Must(s.t, err)
		seen = slices.AppendSeq(seen, strings.Lines(string(text)))
	}
	if slices.Sort(seen); !f.marked {
		seen = slices.Compact(seen)
	}
	if !slices.Equal(seen, s.lines) {
		s.t.Fatalf("marked %t, with %q", f.marked, seen)
	}
	return len(f.files)
}

// At each call of a compaction in turn, one of these happens. Then another run must put everything right.
func TestCompactionSurvivesEveryInterruption(t *testing.T) {
	for name, interrupt := range map[string]func(*site) error{
		"kill":        func(s *site) error { s.disk.Kill(); return memfs.ErrKilled },
		"power cut":   func(s *site) error { s.disk.CutPower(); return memfs.ErrKilled },
		"error":       func(*site) error { return errors.New("input/output error") },
		"late writer": func(s *site) error { s.publish(); return nil },
		"a rival":     func(s *site) error { return s.compact(s.disk, 40) },
	} {
		t.Run(name, func(t *testing.T) {
			for at, reached := 1, true; reached; at++ {
				cryptotest.SetGlobalRandom(t, uint64(at))
				synctest.Test(t, func(t *testing.T) { reached = interruptAt(t, at, interrupt) })
			}
		})
	}
}

// The rival finds the record before there is an upload, and forgets the merge.
func TestUploadThatLostItsRecordIsSwept(t *testing.T) {
	s := &site{t: t, disk: memfs.New(rand.New(rand.NewPCG(1, 0)))}
	s.publish()
	s.publish()
	rig.Must(s.t, errors.Join(fsys.MakeDirs(s.disk, "/tmp", 0), s.open(s.disk).Put(t.Context(), "/root/day/_SUCCESS", nil)))
	uploaded, dead := false, false
	_ = s.compact(s.disk.View(func(op memfs.Op) error {
		if dead = dead || uploaded && strings.Contains(op.Path, catalog.Folder); dead {
			return memfs.ErrKilled
		}
		if op.Name == "link" {
			rig.Must(s.t, s.compact(s.disk, 1))
			uploaded = true
		}
		return nil
	}), 1000)
	rig.Must(s.t, s.compact(s.disk, 1000))
	if names, _ := s.disk.List("/root/day"); !uploaded || len(names) != 2 {
		t.Errorf("uploaded %t, and left %v", uploaded, names)
	}
}

func interruptAt(t *testing.T, at int, interrupt func(*site) error) (reached bool) {
	s := &site{t: t, disk: memfs.New(rand.New(rand.NewPCG(uint64(at), 0)))}
	for range 7 {
		s.publish()
	}
	rig.Must(s.t, errors.Join(fsys.MakeDirs(s.disk, "/tmp", 0), s.open(s.disk).Put(t.Context(), "/root/day/_SUCCESS", nil)))
	calls, dead := 0, false
	_ = s.compact(s.disk.View(func(memfs.Op) (err error) {
		if dead {
			return memfs.ErrKilled
		}
		if calls++; calls == at {
			err = interrupt(s)
		}
		dead = memfs.Killed(err)
		s.look()
		return err
	}), 24)

	rig.Must(s.t, s.compact(s.disk, 1000))
	s.disk.CutPower()
	audit, err := s.open(s.disk).Audit(t.Context(), "day", false)
	names, _ := s.disk.List("/root/day")
	if rig.Must(s.t, err); s.look() != 1 || len(names) != 2 || len(audit.Findings) > 0 || audit.Events != int64(len(s.lines)) {
		t.Fatalf("after call %d: %v, and %+v", at, names, audit)
	}
	if books, _ := s.disk.List("/root/" + catalog.Folder); books[0][0] == '.' {
		t.Fatalf("after call %d a draft is left: %v", at, books)
	}
	return calls >= at
}
