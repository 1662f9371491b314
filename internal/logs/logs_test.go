package logs

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		log := slog.New(Limit(slog.NewTextHandler(&out, nil)))
		for i := range 10 {
			log.With("sink", "k1").Error("down", "attempt", i)
			log.Info("fine")
		}
		log.With("sink", "k2").Error("down")
		time.Sleep(period)
		log.With("sink", "k1").Error("down")
		for part, want := range map[string]int{"sink=k1": burst + 1, "sink=k2": 1, "fine": 10, "suppressed=7": 1} {
			if got := strings.Count(out.String(), part); got != want {
				t.Errorf("%s came %d times, want %d", part, got, want)
			}
		}
	})
}
