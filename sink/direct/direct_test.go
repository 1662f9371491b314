package direct

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"millrace/event"
	"millrace/sink"
	"millrace/sink/internal/sinktest"
)

func TestSlowBatchGoesOnWhereItStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s Sink
		var sent []string
		b := sinktest.Batch("refused", "b", "c")
		send := func(events []event.Event) (int, error) {
			time.Sleep(longestWrite * 2 / 3)
			e := events[0]
			if sent = append(sent, string(b.Body(&e))); len(sent) == 1 {
				b.Reject(&e, "refused", "")
			}
			return 1, nil
		}
		if err := s.InSteps(b, send); !errors.Is(err, sink.ErrUnfinished) || len(sent) != 2 {
			t.Fatal(err, sent)
		}
		b.Rejects = nil // as the agent does
		if err := s.InSteps(b, send); err != nil || len(b.Rejects) != 1 || !slices.Equal(sent, []string{"refused", "b", "c"}) {
			t.Error(err, b.Rejects, sent)
		}
	})
}
