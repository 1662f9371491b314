package storetest

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"millrace/sink/store"
	"millrace/testbed/rig"
)

func (s Target) write(ctx context.Context, path string, data []byte) error {
	return s.Put(ctx, path, data, store.File{Dir: s.Root, Name: "draft"})
}

func (s Target) get(t testing.TB, path string) (string, error) {
	r, err := s.Get(t.Context(), path)
	if err != nil {
		return "", err
	}
	data, err := io.ReadAll(r)
	return string(data), errors.Join(err, r.Close())
}

func (s Target) put(t testing.TB, f store.File) {
	t.Helper()
	data, err := os.ReadFile(f.Staged)
	rig.Must(t, err)
	rig.Must(t, s.write(t.Context(), f.Path(), data))
}

func putAndGet(t *testing.T, s Target) {
	large := Stage(t, s.Root, "large", 3<<20+1)
	s.Publish(t, large)
	for _, size := range []int{100, 0, 7} {
		f := Stage(t, s.Root+"/_new/dt=a b+%", "note", size)
		s.put(t, f)
		s.Expect(t, large, f)
		for name, want := range s.files(t) {
			if got, err := s.get(t, name); err != nil || got != want {
				t.Fatalf("%s: read %d of %d bytes: %v", name, len(got), len(want), err)
			}
		}
	}
	unread, err := s.Get(t.Context(), large.Path())
	rig.Must(t, err)
	rig.Must(t, unread.Close())
	for _, name := range []string{"/absent", "/absent/too"} {
		if _, err := s.Get(t.Context(), s.Root+name); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: got %v, want fs.ErrNotExist", name, err)
		}
	}
}

func list(t *testing.T, s Target) {
	s.Publish(t, Stage(t, s.Root+"/day", "b.gz", 5))
	s.Publish(t, Stage(t, s.Root+"/day/b/deep", "events", 6))
	s.Publish(t, Stage(t, s.Root+"/day2", "other", 7))
	s.put(t, Stage(t, s.Root+"/day", "_SUCCESS", 0))
	s.put(t, Stage(t, s.Root+"/day", "日志 +%41", 8))
	for dir, want := range map[string][]store.Entry{
		"/day":    {{Name: "_SUCCESS"}, {Name: "b", IsDir: true}, {Name: "b.gz", Size: 5}, {Name: "日志 +%41", Size: 8}},
		"/absent": nil,
	} {
		got, err := s.List(t.Context(), s.Root+dir)
		rig.Must(t, err)
		if !slices.EqualFunc(got, want, func(a, b store.Entry) bool {
			return a.Name == b.Name && a.IsDir == b.IsDir && (a.IsDir || a.Size == b.Size)
		}) {
			t.Errorf("%s holds %v, want %v", dir, got, want)
		}
	}
}

func deletion(t *testing.T, s Target) {
	gone, kept := Stage(t, s.Root, "events", 10), Stage(t, s.Root, "events-2", 10)
	s.Publish(t, gone)
	s.Publish(t, kept)
	for _, path := range []string{gone.Path(), gone.Path(), s.Root + "/absent/events"} {
		rig.Must(t, s.Delete(t.Context(), path))
	}
	s.Expect(t, kept)
}

func atomicReplacement(t *testing.T, s Target) {
	path, versions := s.Root+"/note", []string{"short", strings.Repeat("long", 500)}
	rig.Must(t, s.write(t.Context(), path, []byte(versions[0])))
	writer, writing := errgroup.WithContext(t.Context())
	writer.Go(func() error {
		for i := range 12 {
			if err := s.write(writing, path, []byte(versions[(i+1)%2])); err != nil {
				return err
			}
		}
		return io.EOF
	})
	for writing.Err() == nil {
		if got, err := s.get(t, path); err != nil || !slices.Contains(versions, got) {
			t.Errorf("read %d bytes: %v", len(got), err)
			break
		}
	}
	if err := writer.Wait(); !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
}

// Writers share names, such as a marker's, and none may fail or spoil the file for another.
func rivalPuts(t *testing.T, s Target) {
	for name, text := range map[string]string{"/note": strings.Repeat("long", 500), "/_SUCCESS": ""} {
		var writers errgroup.Group
		for range 4 {
			writers.Go(func() error {
				err := s.write(t.Context(), s.Root+name, []byte(text))
				if got, _ := s.get(t, s.Root+name); err == nil && got != text {
					t.Errorf("%s: read %d of %d bytes", name, len(got), len(text))
				}
				return err
			})
		}
		rig.Must(t, writers.Wait())
	}
}
