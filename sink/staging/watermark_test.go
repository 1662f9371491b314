package staging

import (
	"testing"
	"time"

	"millrace/event"
	"millrace/internal/fsys"
	"millrace/sink/catalog"
	_ "millrace/sink/store/local"
)

// A late event does not hold its bucket open, so one partition's watermark must never make another's events late.
func TestEachPartitionHasItsOwnLateness(t *testing.T) {
	s := New(Config{Endpoint: "file://", Root: t.TempDir(), Layout: &catalog.Layout{Template: "%Y-%m-%d", Zone: "UTC"}})
	s.shipping, s.stores.settings.Disk = true, fsys.OS{}
	behind, ahead := time.UnixMilli(1e12), time.UnixMilli(2e12)
	hold := func(at time.Time, held ...string) {
		t.Helper()
		mark := event.Watermark{Time: at, Held: held, All: []string{"p0", "p1"}}
		s.Advance(mark)
		before := s.passed()
		if err := s.tell(t.Context(), mark); err != nil || !before.Equal(at) || !s.passed().Equal(at) {
			t.Errorf("%v at %v: late up to %v, and then up to %v (%v)", held, at, before, s.passed(), err)
		}
	}
	hold(ahead, "p0")
	hold(behind, "p1")
	hold(behind, "p0", "p1")
}
