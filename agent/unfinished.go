package agent

import (
	"errors"
	"fmt"

	"millrace/conf"
	"millrace/event"
	"millrace/sink"
	"millrace/source"
)

// noteUnfinished follows an input's runs of Unfinished batches, as they are delivered.
func (f *flow) noteUnfinished(in *input, b *event.Batch) {
	if b.Unfinished {
		// Only new ground is progress, or an attempt that always fails would keep --once going for ever.
		if in.unfinished++; in.unfinished > in.furthest {
			in.furthest = in.unfinished
			f.agent.noteProgress()
		}
	} else if len(b.Position) > 0 {
		in.unfinished, in.furthest = 0, 0
	}
}

// unfinishedInput returns an input that is in the middle of such a run, or nil.
func (f *flow) unfinishedInput() *input {
	for _, in := range f.inputs {
		if in.unfinished > 0 {
			return in
		}
	}
	return nil
}

// noCheckpoint returns why there can be no checkpoint now, or nil if there can.
func (f *flow) noCheckpoint() error {
	if in := f.unfinishedInput(); in != nil {
		return fmt.Errorf("%v was reading events that only count as a whole", in.part)
	} else if f.midBatch {
		return errors.New("some sinks had a batch that others lacked")
	}
	return nil
}

// deadlock returns an error if j waits for room that only a checkpoint could make, while that checkpoint waits for j.
func (f *flow) deadlock(j *job) error {
	in := f.unfinishedInput()
	if in == nil || f.tasks.Load() > 0 {
		return nil
	}
	for _, out := range f.outputs {
		if out.part.isLocalChannel() && out.part.status().Events > 0 {
			return nil
		}
	}
	// Asked last, because what has just been published or drained has made room.
	full := j.room()
	if full == nil || errors.Is(full, sink.ErrUnavailable) {
		return nil
	}
	return fmt.Errorf("%v reads events that only count as a whole, such as a snapshot, and they do not fit: %w", in.part, full)
}

// checkSnapshots tells of the inputs that another's snapshot would keep from their checkpoints.
func (f *flow) checkSnapshots(o *conf.Options) {
	const cure = "give one of them a channel and a sink of its own"
	for _, in := range f.inputs {
		if !takesSnapshots(in) {
			continue
		}
		for _, other := range f.inputs {
			if _, fleeting := other.part.source.(source.Drainer); fleeting {
				o.Errorf(in.part.key("channels"), "%v could confirm nothing during a snapshot, and would lose events if one were interrupted; %s", other.part, cure)
			} else if !takesSnapshots(other) {
				o.Warnf(in.part.key("channels"), "the events of %v wait for the end of each snapshot; %s", other.part, cure)
			}
		}
	}
}

func takesSnapshots(in *input) bool {
	s, ok := in.part.source.(source.Snapshotter)
	return ok && s.TakesSnapshots()
}
