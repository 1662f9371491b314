// Package direct is what the sinks share that deliver as they write, and so keep nothing.
package direct

import (
	"context"
	"fmt"
	"slices"
	"time"

	"millrace/component"
	"millrace/event"
	"millrace/sink"
)

// Sink is all of a sink.Sink but Write.
type Sink struct {
	Env component.Env

	// The batch that was last left unfinished, and how far it got.
	serial  uint64
	done    int
	rejects []event.Reject
}

func (s *Sink) Open(env component.Env) error {
	s.Env = env
	return nil
}

func (*Sink) Close() error                                          { return nil }
func (*Sink) Recover(context.Context) ([]sink.Task, error)          { return nil, nil }
func (*Sink) Room() error                                           { return nil }
func (*Sink) Prepare(context.Context, bool) ([]event.Change, error) { return nil, nil }
func (*Sink) Commit(context.Context) ([]sink.Task, error)           { return nil, nil }

// After this long InSteps returns sink.ErrUnfinished, so that a slow server is not taken for a hung agent.
const longestWrite = time.Second

// InSteps calls send until it has dealt with all of b. Each call deals with the first one or more of
// the events that it is given, and says how many. An error is returned as sink.ErrUnavailable;
// when the agent then offers the batch again, what was delivered is not sent twice.
func (s *Sink) InSteps(b *event.Batch, send func([]event.Event) (int, error)) error {
	done, before, began := 0, len(b.Rejects), time.Now()
	if b.Serial() == s.serial {
		done, b.Rejects = s.done, append(b.Rejects, s.rejects...)
	}
	leave := func(err error) error {
		s.serial, s.done, s.rejects = b.Serial(), done, slices.Clone(b.Rejects[before:])
		return err
	}
	for s.serial = 0; done < len(b.Events); {
		n, err := send(b.Events[done:])
		if err != nil {
			return leave(fmt.Errorf("%w: %w", sink.ErrUnavailable, err))
		}
		if done += n; done < len(b.Events) && time.Since(began) > longestWrite {
			return leave(sink.ErrUnfinished)
		}
	}
	return nil
}
