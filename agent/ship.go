package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"millrace/event"
	"millrace/internal/ledger"
	"millrace/sink"
	"millrace/source"
)

// shipping is how a flow publishes when its input belongs to a group of agents.
//
// The sinks' files leave together as parcels. They are uploaded hidden, the input
// commits their names with its position, and only then are they renamed. That
// commit is the one deciding step: a member that has lost the input cannot make it,
// and whoever gets the input next finishes the renames before reading on.
type shipping struct {
	part     *part
	source   source.Shared
	shippers []*output

	// Since the last parcel:
	positions []ledger.Update
	onDurable []func()
	last      time.Time
}

const (
	shippingLane = "\x00shipping"
	// With every event filtered out there are no files to wait for, and positions are committed this often.
	emptyParcelInterval = 5 * time.Second
)

// errRestart, from a task, ends the flow's run instead of being retried.
var errRestart = errors.New("the input will be read again from its committed position")

// newShipping returns nil unless the flow has a source that wants to ship, and a sink that can.
func (f *flow) newShipping() *shipping {
	s := &shipping{last: time.Now()}
	for _, in := range f.inputs {
		if shared, ok := in.part.source.(source.Shared); ok && shared.ExactlyOnce() {
			s.part, s.source = in.part, shared
		}
	}
	for _, out := range f.outputs {
		if _, ok := out.sink.(sink.Shipper); ok {
			s.shippers = append(s.shippers, out)
		}
	}
	if s.source == nil || len(s.shippers) == 0 {
		return nil
	}
	return s
}

// beginShipping tells the flow's sources and sinks whether it ships.
func (f *flow) beginShipping() {
	var parcels source.Parcels
	if f.shipping = f.newShipping(); f.shipping != nil {
		parcels = f.shipping
	}
	for _, in := range f.inputs {
		if shared, ok := in.part.source.(source.Shared); ok {
			shared.Share(parcels)
		}
	}
	for _, out := range f.outputs {
		if shipper, ok := out.sink.(sink.Shipper); ok {
			shipper.Ship(parcels != nil)
		}
	}
}

// ship packs the sinks' files, if it is time to, and returns the tasks that take them to the store.
func (s *shipping) ship(ctx context.Context, now bool) ([]task, error) {
	empty := true
	for _, out := range s.shippers {
		holds, due := out.sink.(sink.Shipper).Due()
		empty, now = empty && !holds, now || due
	}
	if !now && (!empty || time.Since(s.last) < emptyParcelInterval) || empty && len(s.positions)+len(s.onDurable) == 0 {
		return nil, nil
	}

	var uploads, renames []task
	var names []string
	group, member := s.source.Member()
	for _, out := range s.shippers {
		parcel, err := out.sink.(sink.Shipper).Pack(ctx)
		if err != nil {
			return nil, blame(out.part, err)
		}
		if parcel.Upload == nil {
			continue
		}
		renames = out.appendTasks(renames, parcel.Publish)
		uploads = out.appendTasks(uploads, []sink.Task{{Destination: parcel.Publish[0].Destination, Run: func(ctx context.Context) error {
			name, err := parcel.Upload(ctx, group, member)
			if err == nil {
				names = append(names, name)
			}
			return err
		}}})
	}
	var position []event.Change
	for _, u := range latest(s.positions) {
		position = append(position, u.Changes...)
	}
	onDurable := s.onDurable
	s.positions, s.onDurable, s.last = nil, nil, time.Now()

	commit := task{part: s.part, Task: sink.Task{Run: func(ctx context.Context) error {
		if err := s.source.Commit(ctx, position, strings.Join(names, "\n")); err != nil {
			return fmt.Errorf("%w: %w", errRestart, err)
		}
		return nil
	}}}
	done := task{part: s.part, Task: sink.Task{Run: func(context.Context) error {
		for _, call := range onDurable {
			call()
		}
		return nil
	}}}
	tasks := slices.Concat(uploads, []task{commit}, renames, []task{done})
	for i := range tasks {
		tasks[i].lane = shippingLane
	}
	return tasks, nil
}

// Finish implements source.Parcels.
func (s *shipping) Finish(ctx context.Context, note string) error {
	for name := range strings.FieldsFuncSeq(note, func(r rune) bool { return r == '\n' }) {
		// A sink that writes to the same store has the credentials for it.
		i := slices.IndexFunc(s.shippers, func(out *output) bool { return out.sink.(sink.Shipper).Reaches(name) })
		if err := s.shippers[max(i, 0)].sink.(sink.Shipper).Finish(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// Clear implements source.Parcels.
func (s *shipping) Clear(ctx context.Context, group string, abandoned func(context.Context, string, string) (bool, error)) (err error) {
	for _, out := range s.shippers {
		err = errors.Join(err, out.sink.(sink.Shipper).Clear(ctx, group, abandoned))
	}
	return err
}
