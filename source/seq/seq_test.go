package seq

import (
	"strconv"
	"testing"

	"millrace/source/internal/sourcetest"
)

func TestGoesOnCounting(t *testing.T) {
	a := sourcetest.New(t)
	if a.Once = true; a.TryStart("seq") == nil {
		t.Error("an endless source started under --once")
	}
	got := a.Start("seq", "totalEvents = 10000").Take(1)
	a.Next()
	a.Crash()
	got = append(got, a.Start("seq", "totalEvents = 10000").Take(20000)...)
	for i, text := range got {
		if text != strconv.Itoa(i) || len(got) != 10000 {
			t.Fatalf("event %d of %d is %q", i, len(got), text)
		}
	}
}
