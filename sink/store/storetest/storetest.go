// Package storetest checks that a store keeps the contract of package store.
package storetest

import (
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"millrace/sink/store"
	"millrace/testbed/rig"
)

// Target is a store under test, opened on the real disk, and an empty directory in it.
type Target struct {
	store.Store
	Root string
	// Fetch returns a local folder with what Root holds now, read without the store.
	Fetch func() string
	// Pending is for an object store, which has no directories, and whose uploads are not files.
	// It returns the uploads under Root, each as its final directory, a slash and its token.
	Pending func() []string
}

// Stage writes a staged file that is bound for dir, with bytes seeded by its name.
func Stage(t testing.TB, dir, name string, size int) store.File {
	t.Helper()
	data := make([]byte, size)
	var seed [32]byte
	copy(seed[:], name)
	_, _ = rand.NewChaCha8(seed).Read(data) // never fails
	f := store.File{Staged: filepath.Join(t.TempDir(), "staged"), Size: int64(size), Dir: dir, Name: name, InUseSuffix: ".tmp"}
	rig.Must(t, os.WriteFile(f.Staged, data, 0o666))
	return f
}

// Publish uploads and commits f.
func (s Target) Publish(t testing.TB, f store.File) {
	t.Helper()
	rig.Must(t, s.Commit(t.Context(), f, s.upload(t, f)))
}

func (s Target) upload(t testing.TB, f store.File) string {
	t.Helper()
	token, err := s.Upload(t.Context(), f)
	rig.Must(t, err)
	return token
}

// Expect fails unless Root holds exactly these files, byte for byte, and no hidden ones.
func (s Target) Expect(t testing.TB, files ...store.File) {
	t.Helper()
	want := map[string]string{}
	for _, f := range files {
		data, err := os.ReadFile(f.Staged)
		rig.Must(t, err)
		want[f.Path()] = string(data)
	}
	got := s.files(t)
	gotNames, wantNames := slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want))
	if !slices.Equal(gotNames, wantNames) {
		t.Fatalf("the store holds %q, want %q", gotNames, wantNames)
	}
	for name := range want {
		if got[name] != want[name] && got[name] != unreadable {
			t.Fatalf("%s differs from its staged file (%d and %d bytes)", name, len(got[name]), len(want[name]))
		}
	}
}

// files returns the content of each file under Root, by its path in the store.
func (s Target) files(t testing.TB) map[string]string {
	t.Helper()
	files := map[string]string{}
	tree := os.DirFS(s.Fetch())
	rig.Must(t, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(tree, name)
		files[s.Root+"/"+name] = string(data)
		return err
	}))
	if s.Pending != nil {
		for _, name := range s.Pending() {
			files[name] = unreadable
		}
	}
	return files
}

// unreadable stands for the content of a pending upload.
const unreadable = "(pending)"
