package agent

import (
	"testing"
	"time"

	"millrace/event"
	"millrace/sink"
)

type markedSink struct {
	sink.Sink
	mark event.Watermark
}

func (s *markedSink) WantsWatermarks() bool        { return true }
func (s *markedSink) Advance(mark event.Watermark) { s.mark = mark }

func TestAWatermarkEndsWithItsPartitions(t *testing.T) {
	s, in := &markedSink{}, &input{delivered: event.Watermark{Time: time.Now(), Held: []string{"p0"}}}
	f := &flow{inputs: []*input{in}, outputs: []*output{{sink: s}}}
	f.advance()
	err := f.deliver(t.Context(), &job{input: in, stages: []stage{{}}, mark: &event.Watermark{Held: []string{"p1"}}})
	if err != nil || !s.mark.Time.IsZero() {
		t.Errorf("the sink still goes by %v (%v)", s.mark, err)
	}
}
