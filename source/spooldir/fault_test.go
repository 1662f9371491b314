package spooldir

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"millrace/component"
	"millrace/event"
	"millrace/internal/fsys"
	"millrace/internal/fsys/memfs"
	"millrace/source"
	"millrace/source/internal/sourcetest"
	"millrace/testbed/rig"
)

// memorySpool has a disk on which the source's calls meet fault. The returned view of it is free of faults.
func memorySpool(t *testing.T, random *rand.Rand, fault func(memfs.Op) error) (*spool, *memfs.FS) {
	disk, s := memfs.New(random), &spool{Agent: sourcetest.New(t), t: t, dir: "/spool"}
	s.Once, s.Disk = true, disk.View(fault)
	rig.Must(t, fsys.MakeDirs(disk, s.dir, 0o755))
	return s, disk
}

func TestOneFileHoldsUpNoOther(t *testing.T) {
	for call, first := range map[string][]string{"open": {"b"}, "rename": {"a", "b"}} {
		denied := true
		s, disk := memorySpool(t, rand.New(rand.NewPCG(1, 0)), func(op memfs.Op) error {
			if denied && op.Name == call && strings.HasPrefix(op.Path, "/spool/a") {
				return fs.ErrPermission
			}
			return nil
		})
		rig.Must(t, errors.Join(fsys.WriteAt(disk, "/spool/a", []byte("a"), 0), fsys.WriteAt(disk, "/spool/b", []byte("b"), 0)))
		s.start().Expect(first...)
		problem, held := s.Source.(component.Reporter).Status().Problem, s.Source.(source.Watermarker).Watermark().Time.IsZero()
		if component.Remedy(problem) == "" || held != (call == "open") {
			t.Errorf("%s: the status has %v, and the watermark is held: %v", call, problem, held)
		}
		denied = false
		s.start().Expect([]string{"a"}[:2-len(first)]...)
		if names, _ := disk.List(s.dir); !slices.Equal(names, []string{"a.COMPLETED", "b.COMPLETED"}) {
			t.Error(call, names)
		}
	}
}

func TestEachLineOnceThroughFaultsAndPowerCuts(t *testing.T) {
	for seed := range uint64(90) {
		random, calm := rand.New(rand.NewPCG(seed, 0)), false
		s, disk := memorySpool(t, random, func(op memfs.Op) error {
			if !calm && !strings.HasSuffix(op.Path, trackerName) && random.IntN(15) == 0 {
				return errors.New("a fault")
			}
			return nil
		})
		policy := []string{"consumeOrder=youngest", "deletePolicy=immediate", "trackingPolicy=tracker_dir"}[seed%3]
		longest := []int{10, 10, 10, 10, chunkSize / 3}[seed%5]
		var want, got []string
		var inFlight []*event.Batch
		s.start(policy)
		for range 150 {
			path := fmt.Sprint(s.dir, "/f", random.IntN(12))
			switch _, absent := disk.Lstat(path); random.IntN(7) {
			case 0:
				if absent != nil {
					before := len(want)
					for range random.IntN(8) {
						want = append(want, fmt.Sprint(len(want), strings.Repeat(" ", random.IntN(longest))))
					}
					rig.Must(t, fsys.Replace(disk, path, strings.NewReader(strings.Join(want[before:], "\n"))))
				}
			case 1, 2, 3:
				b := new(event.Batch)
				if err := s.Source.Read(t.Context(), b); err == nil {
					inFlight = append(inFlight, b)
				} else if !errors.Is(err, source.ErrIdle) && !errors.Is(err, io.EOF) {
					t.Fatal(err)
				}
			case 4, 5:
				if len(inFlight) > 0 {
					got, inFlight = append(got, s.Checkpoint(inFlight[0])...), inFlight[1:]
				}
			default:
				s.Crash()
				disk.CutPower()
				s.start(policy)
				inFlight = nil
			}
		}
		s.Crash()
		calm = true
		got = append(got, s.start(policy).Take(len(want)+1)...)
		slices.Sort(got)
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Fatalf("seed %d:\n got %.4q\nwant %.4q", seed, got, want)
		}
	}
}
