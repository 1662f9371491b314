package taildir

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"millrace/component"
	"millrace/component/componenttest"
	"millrace/conf"
	"millrace/event"
	"millrace/internal/fsys"
	"millrace/internal/fsys/memfs"
	"millrace/internal/ledger"
	"millrace/source"
	"millrace/testbed/rig"
)

// share is a tailer on a file system that sends no notices, under a fake clock.
type share struct {
	*tailer
	t     *testing.T
	disk  *memfs.FS
	state component.State
}

func onShare(t *testing.T, keys string, test func(*share)) {
	synctest.Test(t, func(t *testing.T) {
		s := &share{t: t, disk: memfs.New(rand.New(rand.NewPCG(1, 1)))}
		l, err := ledger.Open(s.disk.View(nil), "/")
		rig.Must(s.t, errors.Join(err, s.disk.Mkdir("/logs", 0)))
		file := conf.Parse("", "r.filegroups = f\nr.filegroups.f = /logs/app.*\n"+keys)
		s.tailer, s.state = configure(file.Under("r")).(*tailer), l.Space("r")
		rig.Must(s.t, s.Open(component.Env{Log: slog.New(slog.DiscardHandler), Disk: s.disk, State: s.state, Counter: componenttest.Counters{}.Get}))
		rig.Must(s.t, s.Resume(t.Context()))
		test(s)
	})
}

func (s *share) append(name, text string) {
	s.t.Helper()
	info, _ := s.disk.Lstat("/logs/" + name) // a missing file has size 0, at which WriteAt creates it
	rig.Must(s.t, fsys.WriteAt(s.disk, "/logs/"+name, []byte(text), info.Size))
}

// read returns the events of the next seconds, with a ! before each rejected one.
func (s *share) read(seconds int) (bodies []string) {
	s.t.Helper()
	for range seconds {
		time.Sleep(time.Second)
		for {
			var b event.Batch
			err := s.Read(s.t.Context(), &b)
			if errors.Is(err, source.ErrIdle) {
				break
			}
			rig.Must(s.t, errors.Join(err, s.state.Commit(b.Position...)))
			b.OnDurable()
			for i := range b.Events {
				bodies = append(bodies, string(b.Body(&b.Events[i])))
			}
			for range b.Rejects {
				bodies = append(bodies, "!")
			}
		}
	}
	return bodies
}

func (s *share) expect(seconds int, want ...string) {
	s.t.Helper()
	if got := s.read(seconds); !slices.Equal(got, want) {
		s.t.Errorf("got %q, want %q", got, want)
	}
}

func TestT12NetworkShare(t *testing.T) {
	onShare(t, "", func(s *share) {
		s.append("app.log", "one\n")
		s.expect(1, "one")

		s.disk.Remount()
		s.append("app.log", "two\n")
		s.expect(10, "two")
		rig.Must(s.t, s.Close())
		s.disk.Remount()
		s.append("app.log", "three\n")
		rig.Must(s.t, s.Resume(t.Context()))
		s.expect(10, "three")

		for _, text := range []string{"four\n", "five\nsix\n"} { // the NULs at the end, then before a sound line
			s.append("app.log", text)
			s.disk.Fault = func(op memfs.Op) error {
				if i := strings.Index(string(op.Data), text); i >= 0 {
					clear(op.Data[i : i+5])
					s.disk.Fault = nil
				}
				return nil
			}
			s.expect(3, strings.Fields(text)...)
		}
		s.append("app.log", "a real \x00 passes\n")
		s.expect(3, "a real \x00 passes")
		if gaps := testutil.ToFloat64(s.gaps); gaps != 0 {
			t.Errorf("%v gaps", gaps)
		}
	})
}

func TestUnmountedShareKeepsItsPositions(t *testing.T) {
	onShare(t, "r.idleTimeout = 1", func(s *share) {
		s.append("app.log", "one\n")
		s.expect(3, "one")
		rig.Must(s.t, s.disk.Rename("/logs", "/away"))
		s.expect(2)
		time.Sleep(24 * time.Hour)
		s.expect(2)
		rig.Must(s.t, s.disk.Rename("/away", "/logs"))
		s.disk.Remount()
		s.append("app.log", "two\n")
		s.expect(2, "two")
	})
}

func TestT14OldStateIsPruned(t *testing.T) {
	onShare(t, "", func(s *share) {
		for i := range 100 {
			s.append(fmt.Sprint("app.", i), fmt.Sprintln(i))
		}
		s.read(1)
		for i := range 99 {
			rig.Must(s.t, s.disk.Remove(fmt.Sprint("/logs/app.", i)))
		}
		s.expect(10)
		time.Sleep(lostFileMemory)
		s.expect(2)
		if keys, open := len(s.state.Load()), s.disk.OpenFiles(); keys != 2 || open != 0 {
			t.Errorf("%d keys and %d descriptors are left, for one group and one idle file", keys, open)
		}
	})
}

func TestTurns(t *testing.T) {
	onShare(t, "r.maxBatchCount = 1", func(s *share) {
		s.append("app.busy", strings.Repeat(strings.Repeat("b", 1023)+"\n", 2*chunkSize/1024))
		time.Sleep(time.Millisecond)
		s.append("app.quiet", "quiet\n")
		if at := slices.Index(s.read(1), "quiet"); at != chunkSize/1024 {
			t.Errorf("the quiet file had its turn after %d events", at)
		}
	})
}

// splitsLikeTheModel writes text in pieces, and compares the events with those of a plain split.
func splitsLikeTheModel(t *testing.T, text string, piece uint8) {
	const limit = 20
	text = "first\n" + strings.ReplaceAll(text, "\x00", "")
	onShare(t, fmt.Sprint("r.maxLineBytes = ", limit), func(s *share) {
		var got, want []string
		for piece := range slices.Chunk([]byte(text), 1+int(piece)) {
			s.append("app.log", string(piece))
			got = append(got, s.read(1)...)
		}
		rig.Must(s.t, s.disk.Rename("/logs/app.log", "/logs/old"))
		got = append(got, s.read(8)...)
		for line := range strings.Lines(text) {
			if body := strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"); len(body) > limit {
				want = append(want, "!")
			} else if line != "\r" {
				want = append(want, body)
			}
		}
		slices.Sort(got) // rejects come after their batch's events
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Fatalf("%q in pieces of %d gave %q, want %q", text, piece+1, got, want)
		}
	})
}

func TestLinesDoNotDependOnHowTheyAreWritten(t *testing.T) {
	random, pieces := rand.New(rand.NewPCG(1, 1)), []string{"\n", "\r\n", "\r", "word", "\xff", "\xEF\xBB\xBF", strings.Repeat("long", 5)}
	for range 500 {
		text := ""
		for range random.IntN(20) {
			text += pieces[random.IntN(len(pieces))]
		}
		splitsLikeTheModel(t, text, uint8(random.IntN(30)))
	}
}

func FuzzLines(f *testing.F) {
	f.Add("one\r\n\ntwo", uint8(3))
	f.Fuzz(splitsLikeTheModel)
}

func TestRotatedNames(t *testing.T) {
	for name, want := range map[string]string{"app.log.1": "app.log", "app.log.12.gz": "app.log", "app.log-20240305": "app.log",
		"app.log.2024-03-05_13": "app.log", "app-2024-03-05.0.log.gz": "app.log", "0.log.20240305-120000": "0.log",
		"app.log-2024030509.backup": "app.log", "app-2.log": "", "app.log": "", "app.log.bak": ""} {
		if got := rotatedFrom(name); got != want {
			t.Errorf("%s is taken for a rotation of %q, want %q", name, got, want)
		}
	}
}
