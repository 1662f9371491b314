package storetest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"millrace/component"
	"millrace/sink/store"
	"millrace/testbed/rig"
)

// Run checks the contract, each part on a fresh target.
func Run(t *testing.T, open func(*testing.T) Target) {
	checks := map[string]func(*testing.T, Target){
		"hidden until commit":   hiddenUntilCommit,
		"sizes":                 sizes,
		"odd names":             oddNames,
		"commit repeats":        commitRepeats,
		"commit of a lost copy": commitOfLostCopy,
		"no overwrite":          noOverwrite,
		"sweep":                 sweep,
		"probe":                 probe,
		"bad staged file":       badStagedFile,
		"cancelled":             cancelled,
		"concurrent":            concurrent,
		"put and get":           putAndGet,
		"list":                  list,
		"delete":                deletion,
		"replacement is atomic": atomicReplacement,
		"rivals put one name":   rivalPuts,
	}
	for name, check := range checks {
		t.Run(name, func(t *testing.T) { check(t, open(t)) })
	}
}

// at returns f as it looks under another name.
func at(f store.File, name string) store.File {
	f.Name = name
	return f
}

func hiddenUntilCommit(t *testing.T, s Target) {
	f := Stage(t, s.Root+"/new/deep", "events.gz", 1000)
	token := s.upload(t, f)
	if s.Pending == nil && (!strings.HasPrefix(token, ".") || !f.Owns(token)) {
		t.Fatalf("%q is not one of the file's hidden names", token)
	}
	s.Expect(t, at(f, token))
	rig.Must(t, s.Commit(t.Context(), f, token))
	s.Expect(t, f)
}

func sizes(t *testing.T, s Target) {
	var files []store.File
	for _, size := range []int{0, 1, 511, 512, 513, 64 << 10, 64<<10 + 1, 4<<20 + 7} {
		files = append(files, Stage(t, s.Root, fmt.Sprint("size-", size), size))
		s.Publish(t, files[len(files)-1])
	}
	s.Expect(t, files...)
}

func oddNames(t *testing.T, s Target) {
	var files []store.File
	for _, name := range []string{"dt=2026-01-02", "a b+c", "a%2Fb%", "a;b&c?d#e", "日志"} {
		files = append(files, Stage(t, s.Root+"/"+name, name, 10))
		s.Publish(t, files[len(files)-1])
	}
	s.Expect(t, files...)
}

func commitRepeats(t *testing.T, s Target) {
	f := Stage(t, s.Root, "events", 100)
	first, second := s.upload(t, f), s.upload(t, f)
	s.Expect(t, at(f, first), at(f, second))
	for _, token := range []string{first, first, second} {
		rig.Must(t, s.Commit(t.Context(), f, token))
	}
	if s.Pending != nil { // it cannot tell a spare upload from the one that it is completing
		rig.Must(t, s.Sweep(t.Context(), f, ""))
	}
	s.Expect(t, f)
}

func commitOfLostCopy(t *testing.T, s Target) {
	for _, dir := range []string{s.Root, s.Root + "/absent"} {
		f := Stage(t, dir, "events", 100)
		if err := s.Commit(t.Context(), f, f.NewHiddenName()); !errors.Is(err, store.ErrGone) {
			t.Errorf("in %s: got %v, want ErrGone", dir, err)
		}
	}
}

func noOverwrite(t *testing.T, s Target) {
	theirs, ours := Stage(t, s.Root, "events", 100), Stage(t, s.Root, "events", 200)
	s.Publish(t, theirs)
	token := s.upload(t, ours)
	if err := s.Commit(t.Context(), ours, token); !errors.Is(err, store.ErrTaken) {
		t.Errorf("got %v, want ErrTaken", err)
	}
	s.Expect(t, theirs, at(ours, token))
}

func sweep(t *testing.T, s Target) {
	f, other := Stage(t, s.Root+"/day", "events-1", 10), Stage(t, s.Root+"/day", "events-10", 10)
	rig.Must(t, s.Sweep(t.Context(), f, "")) // before the directory exists
	s.Publish(t, f)
	s.upload(t, f)
	keep, foreign := s.upload(t, f), s.upload(t, other)
	rig.Must(t, s.Sweep(t.Context(), f, keep))
	s.Expect(t, f, at(f, keep), at(other, foreign))
	rig.Must(t, s.Sweep(t.Context(), f, ""))
	s.Expect(t, f, at(other, foreign))
}

func probe(t *testing.T, s Target) {
	rig.Must(t, s.Probe(t.Context(), s.Root))
	rig.Must(t, s.Probe(t.Context(), s.Root+"/not/yet"))
	left, err := os.ReadDir(s.Fetch())
	rig.Must(t, err)
	if len(left) > 0 {
		t.Errorf("Probe left %v behind", left)
	}
	s.Expect(t)
}

// RunWithDirectories is Run, and the checks for a store that has real directories.
func RunWithDirectories(t *testing.T, open func(*testing.T) Target) {
	Run(t, open)
	t.Run("file in the way", func(t *testing.T) { fileInTheWay(t, open(t)) })
}

func fileInTheWay(t *testing.T, s Target) {
	obstacle := Stage(t, s.Root, "day", 10)
	s.Publish(t, obstacle)
	for _, dir := range []string{obstacle.Path(), obstacle.Path() + "/hour"} {
		_, upload := s.Upload(t.Context(), Stage(t, dir, "events", 10))
		for _, err := range []error{upload, s.Probe(t.Context(), dir)} {
			if err == nil || !strings.Contains(err.Error(), dir) || !strings.Contains(component.Remedy(err), "in the way") {
				t.Errorf("got %v, want an error that names %s and says what to do", err, dir)
			}
		}
	}
	s.Expect(t, obstacle)
}

func badStagedFile(t *testing.T, s Target) {
	short, missing := Stage(t, s.Root, "short", 10), Stage(t, s.Root, "missing", 10)
	short.Size++
	rig.Must(t, os.Remove(missing.Staged))
	for _, f := range []store.File{short, missing} {
		if _, err := s.Upload(t.Context(), f); err == nil || !strings.Contains(err.Error(), f.Staged) {
			t.Errorf("%s: got %v, want an error that names the staged file", f.Name, err)
		}
	}
	s.Expect(t)
}

func cancelled(t *testing.T, s Target) {
	f := Stage(t, s.Root, "events", 10)
	token := s.upload(t, f)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, upload := s.Upload(ctx, f)
	for i, err := range []error{upload, s.Commit(ctx, f, token), s.Sweep(ctx, f, ""), s.Probe(ctx, s.Root)} {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("call %d: got %v, want context.Canceled", i, err)
		}
	}
	s.Expect(t, at(f, token))
}

func concurrent(t *testing.T, s Target) {
	var files []store.File
	var calls errgroup.Group
	for i := range 12 {
		f := Stage(t, path.Join(s.Root, fmt.Sprint(i%3), "hour"), fmt.Sprint(i), 100_000)
		files = append(files, f)
		calls.Go(func() error {
			token, err := s.Upload(t.Context(), f)
			if err != nil {
				return err
			}
			return s.Commit(t.Context(), f, token)
		})
	}
	rig.Must(t, calls.Wait())
	s.Expect(t, files...)
}
