package taildir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"millrace/event"
	"millrace/internal/fsys"
	"millrace/testbed/rig"
)

// stopped does its work between a stop and a start.
func (s *share) stopped(work func()) {
	s.t.Helper()
	rig.Must(s.t, s.Close())
	clear(s.nodes)
	work()
	rig.Must(s.t, s.Resume(s.t.Context()))
}

func (s *share) expectGaps(want float64) {
	s.t.Helper()
	if got := testutil.ToFloat64(s.gaps); got != want {
		s.t.Errorf("%v gaps, want %v", got, want)
	}
}

func TestOlderFileWithTheSameTitleIsNotACopy(t *testing.T) {
	onShare(t, "", func(s *share) {
		s.append("upload", "title\nb\n")
		time.Sleep(time.Second)
		s.append("app-a.csv", "title\na1\na2\n")
		s.expect(1, "title", "a1", "a2")
		s.stopped(func() {
			rig.Must(s.t, s.disk.Rename("/logs/upload", "/logs/app-b.csv"))
			rig.Must(s.t, s.disk.Remove("/logs/app-a.csv"))
		})
		s.expect(10, "title", "b")
		s.expectGaps(0)
	})
}

func TestTitleAloneDoesNotLeadToAnotherFile(t *testing.T) {
	onShare(t, "", func(s *share) {
		s.append("other.csv", "title\nnot ours\n")
		s.append("app.csv", "title\n")
		s.expect(1, "title")
		rig.Must(s.t, s.disk.Remove("/logs/app.csv"))
		s.expect(10)
	})
}

const onlyLiveLog = "r.filegroups.f = /logs/app[.]log"

// rotate moves app.log away, and compresses it if its new name says so.
func (s *share) rotate(to string) {
	s.t.Helper()
	time.Sleep(time.Millisecond)
	rig.Must(s.t, fsys.MakeDirs(s.disk, filepath.Dir("/logs/"+to), 0))
	if !strings.HasSuffix(to, gzipExtension) {
		rig.Must(s.t, s.disk.Rename("/logs/app.log", "/logs/"+to))
		return
	}
	text, err := fsys.ReadFile(s.disk, "/logs/app.log")
	rig.Must(s.t, err)
	rig.Must(s.t, s.disk.Remove("/logs/app.log"))
	s.append(to, rig.Gzipped(string(text)))
}

// expectAll is expect for events of several files, which may come in any order.
func (s *share) expectAll(want ...string) {
	s.t.Helper()
	if got := slices.Sorted(slices.Values(s.read(20))); !slices.Equal(got, want) {
		s.t.Errorf("got %q, want %q", got, want)
	}
	s.expectGaps(0)
}

func TestRotationSchemesWhileStopped(t *testing.T) {
	for _, names := range []string{"app.log-2024030%d.gz", "app.%d.log", "app-%d.log.gz", "app-03-05-2024-%d.log.gz",
		"old/app.log.%d", "old/app.log.%d.gz", "2024-0%d/app-%[1]d.log.gz"} {
		t.Run(names, func(t *testing.T) {
			onShare(t, onlyLiveLog, func(s *share) {
				s.append("app-9.log.bak", "not ours\n")
				s.append("app.log", "1\n")
				s.expect(1, "1")
				s.stopped(func() {
					for i := 2; i <= 4; i++ {
						s.append("app.log", fmt.Sprintln(i))
						s.rotate(fmt.Sprintf(names, i))
					}
					s.append("app-errors-2.log", "not ours\n")
					s.append("app.log", "5\n")
				})
				s.expectAll("2", "3", "4", "5")
				s.stopped(func() {})
				s.expectAll()
			})
		})
	}
}

func TestArchiveThatWasReadBeforeItMovedIsNotReadAgain(t *testing.T) {
	onShare(t, onlyLiveLog, func(s *share) {
		s.append("app.log", "1\n")
		s.expect(1, "1")
		s.rotate("old/app.log.1")
		s.append("app.log", "2\n")
		s.expectAll("2")
		time.Sleep(lostFileMemory)
		s.expectAll()
		s.stopped(func() {
			s.append("app.log", "3\n")
			s.rotate("old/app.log.2")
		})
		s.expectAll("3")
	})
}

func TestCopyTruncateIntoASubfolderIsNoGap(t *testing.T) {
	onShare(t, onlyLiveLog, func(s *share) {
		rig.Must(s.t, s.disk.Mkdir("/logs/old", 0))
		s.append("app.log", "1\n")
		s.expect(1, "1")
		s.append("app.log", "2\n")
		s.append("old/app.log.1", "1\n2\n")
		s.truncate("3\n")
		s.expectAll("2", "3")
	})
}

// truncate empties app.log, and writes text to it.
func (s *share) truncate(text string) {
	f, err := s.disk.Update("/logs/app.log")
	rig.Must(s.t, err)
	rig.Must(s.t, f.Truncate(0))
	_, err = f.WriteAt([]byte(text), 0)
	rig.Must(s.t, errors.Join(err, f.Close()))
}

func TestRotationWhileThePatternChanges(t *testing.T) {
	onShare(t, "", func(s *share) {
		s.append("app.log", "1\n")
		s.expect(1, "1")
		s.stopped(func() {
			s.rotate("app.log.2")
			s.append("app.log", "2\n")
			s.rotate("app.log.1")
			narrower, err := newGroup("/logs/app[.]log")
			rig.Must(s.t, err)
			s.groups = []*group{narrower}
		})
		s.expectAll("2")
	})
}

func TestTruncationBeforeTheFirstRead(t *testing.T) {
	for _, keys := range []string{"", onlyLiveLog} {
		for _, copied := range []bool{false, true} {
			onShare(t, keys, func(s *share) {
				time.Sleep(time.Second)
				s.append("app.log", "1\n2\n")
				s.rescan() // as while the flow is paused
				if copied {
					s.append("app.log.1", "1\n2\n")
					s.rescan()
				}
				s.truncate("3\n")
				if copied {
					s.expectAll("1", "2", "3")
					return
				}
				s.expect(10, "3")
				s.expectGaps(1)
			})
		}
	}
}

func TestOnceFollowsAFileThatMovesBeforeItsTurn(t *testing.T) {
	onShare(t, "", func(s *share) {
		s.append("app.log", "1\n")
		s.env.Once = true
		s.stopped(func() {})
		rig.Must(s.t, s.Close()) // as when there are more files than descriptors
		s.rotate("app.log.1")
		var b event.Batch
		rig.Must(s.t, s.Read(s.t.Context(), &b))
		if len(b.Events) != 1 {
			t.Errorf("%d events, want 1", len(b.Events))
		}
	})
}

func TestLoopOfLinksIsNamed(t *testing.T) {
	link := filepath.Join(t.TempDir(), "app.log")
	g, err := newGroup(link)
	rig.Must(t, errors.Join(err, os.Symlink("app.log", link)))
	if got := fmt.Sprint(list(fsys.OS{}, []*group{g}, nil).problem); !strings.Contains(got, link) {
		t.Errorf("the problem is %q", got)
	}
}
