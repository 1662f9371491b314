package local

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"millrace/component"
	"millrace/internal/fsys"
	"millrace/sink/store"
	"millrace/sink/store/storetest"
	"millrace/testbed/rig"
)

func target(t *testing.T, disk fsys.FS) storetest.Target {
	s, err := store.Open("file://", store.Settings{Disk: disk})
	rig.Must(t, err)
	root := t.TempDir()
	return storetest.Target{Store: s, Root: root, Fetch: func() string { return root }}
}

// otherVolume cannot link, and records what it syncs.
type otherVolume struct {
	fsys.OS
	synced  *[]string
	syncErr error
}

func (otherVolume) Link(string, string) error { return syscall.EXDEV }

func (v otherVolume) Sync(paths ...string) error {
	if v.synced != nil {
		*v.synced = append(*v.synced, paths...)
	}
	if strings.HasSuffix(paths[0], ".tmp") && v.syncErr != nil {
		return v.syncErr
	}
	return v.OS.Sync(paths...)
}

func TestContractByLink(t *testing.T) {
	storetest.RunWithDirectories(t, func(t *testing.T) storetest.Target { return target(t, fsys.OS{}) })
}

func TestContractByCopy(t *testing.T) {
	storetest.RunWithDirectories(t, func(t *testing.T) storetest.Target { return target(t, otherVolume{}) })
}

func TestBytesAreWrittenOnce(t *testing.T) {
	s := target(t, fsys.OS{})
	f := storetest.Stage(t, s.Root, "events", 10)
	s.Publish(t, f)
	staged, _ := os.Stat(f.Staged)
	published, _ := os.Stat(f.Path())
	if !os.SameFile(staged, published) {
		t.Error("the published file is a copy, not a link")
	}
}

func TestEachStepIsSynced(t *testing.T) {
	var synced []string
	s := target(t, otherVolume{synced: &synced})
	f := storetest.Stage(t, s.Root+"/day", "events", 10)
	check := func(err error, want ...string) {
		t.Helper()
		if err != nil || !slices.Equal(synced[max(0, len(synced)-len(want)):], want) {
			t.Fatalf("got %v after syncing %q, want %q last", err, synced, want)
		}
		synced = nil
	}
	token, err := s.Upload(t.Context(), f)
	check(err, s.Root, filepath.Join(f.Dir, token), f.Dir)
	check(s.Commit(t.Context(), f, token), f.Dir)
	check(s.Commit(t.Context(), f, token), f.Dir)
}

// overtaken lets a rival make each rename first.
type overtaken struct{ fsys.OS }

func (d overtaken) Rename(from, to string) error {
	_ = d.OS.Rename(from, to)
	return d.OS.Rename(from, to)
}

func TestARivalsCommitCounts(t *testing.T) {
	s := target(t, overtaken{})
	f := storetest.Stage(t, s.Root, "events", 10)
	s.Publish(t, f)
	s.Expect(t, f)
}

func TestFullDiskLeavesNoLitter(t *testing.T) {
	s := target(t, otherVolume{syncErr: syscall.ENOSPC})
	_, err := s.Upload(t.Context(), storetest.Stage(t, s.Root, "events", 10))
	if !strings.Contains(component.Remedy(err), "free some space") {
		t.Errorf("got %v, want advice on space", err)
	}
	s.Expect(t)
}

func TestTwoSlashesAreRefused(t *testing.T) {
	if _, err := store.Open("file://var", store.Settings{}); !strings.Contains(component.Remedy(err), "file:///var") {
		t.Errorf("got %v, want the right spelling", err)
	}
}
