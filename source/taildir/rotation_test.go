package taildir

import (
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
)

// stopped does its work between a stop and a start.
func (s *share) stopped(work func()) {
	s.t.Helper()
	s.must(s.Close())
	clear(s.nodes)
	work()
	s.must(s.Resume(s.t.Context()))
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
			s.must(s.disk.Rename("/logs/upload", "/logs/app-b.csv"))
			s.must(s.disk.Remove("/logs/app-a.csv"))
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
		s.must(s.disk.Remove("/logs/app.csv"))
		s.expect(10)
	})
}
