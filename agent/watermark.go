package agent

import (
	"slices"
	"time"

	"millrace/event"
	"millrace/sink"
	"millrace/source"
)

// A quiet input is asked for its watermark this often.
const watermarkInterval = time.Second

func (f *flow) wantsWatermarks() bool {
	return slices.ContainsFunc(f.outputs, func(out *output) bool {
		marked, ok := out.sink.(sink.Watermarked)
		return ok && marked.WantsWatermarks()
	})
}

// nextWatermark returns the input's watermark after a Read that began at the given time, if it is worth passing on.
func (in *input) nextWatermark(began time.Time, idle, ended bool) *event.Watermark {
	if !in.marked || in.sent.Ended {
		return nil
	}
	var mark event.Watermark
	if marker, ok := in.part.source.(source.Watermarker); ok {
		mark = marker.Watermark()
	} else if idle || ended {
		mark.Time = began
	}
	mark.Ended = ended
	if !ended && mark.Time.Sub(in.sent.Time) < watermarkInterval && mark.HeldBy == in.sent.HeldBy &&
		slices.Equal(mark.Held, in.sent.Held) && slices.Equal(mark.All, in.sent.All) {
		return nil
	}
	in.sent = mark
	return &mark
}

// advance tells the sinks how far the slowest input has come.
func (f *flow) advance() {
	mark := event.Watermark{Ended: true}
	for i, in := range f.inputs {
		ended := mark.Ended && in.delivered.Ended
		// An input that has ended holds back no other.
		if i == 0 || !in.delivered.Ended && (mark.Ended || in.delivered.Time.Before(mark.Time)) {
			mark = in.delivered
		}
		mark.Ended = ended
	}
	for _, out := range f.outputs {
		if marked, ok := out.sink.(sink.Watermarked); ok {
			marked.Advance(mark)
		}
	}
}
