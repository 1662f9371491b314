package agent

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"millrace/component"
	"millrace/event"
	"millrace/internal/ledger"
	"millrace/sink"
)

// route is a way into a channel. Each batch goes to one of its outputs.
type route struct {
	name    string // the channel's
	channel *part  // if it is in memory
	outputs []*output
	turn    int
}

type output struct {
	part         *part
	sink         sink.Sink
	space        string
	keepsRejects bool

	// After a Write that found it unavailable:
	refusal error
	penalty time.Duration
	until   time.Time
}

// Without a group to say otherwise, an unavailable sink is tried at least this often.
const defaultMaxPenalty = 5 * time.Second

// choose returns the output for the next batch, or why there is none.
func (r *route) choose() (chosen *output, why error) {
	candidates := r.outputs
	if n := len(candidates); n > 1 {
		first := r.turn % n
		if g := candidates[first].part.group; g != nil && g.random {
			first = rand.N(n)
		}
		candidates = slices.Concat(candidates[first:], candidates[:first])
		slices.SortStableFunc(candidates, func(a, b *output) int { return cmp.Compare(a.rank(), b.rank()) })
	}
	for _, out := range candidates {
		err := out.refusal
		if !time.Now().Before(out.until) {
			err = out.sink.Room()
		}
		if err == nil {
			return out, nil
		}
		why = cmp.Or(why, blame(out.part, err))
	}
	return nil, why
}

// rank puts the sinks of a failover group in order, and those that cannot publish what they have last.
func (out *output) rank() (rank int) {
	if g := out.part.group; g != nil {
		rank = slices.Index(g.failover, out.part.name) + 1
	}
	if _, failing := out.part.trouble.worst(isDestination); failing {
		rank += 1 << 20
	}
	return rank
}

// room returns nil if the batch can go everywhere that it must.
func (j *job) room() error {
	in := j.input
	for _, r := range in.routes[j.routed:] {
		if _, err := r.choose(); err != nil && in.selector().requires(r.name, &j.batch) {
			return err
		}
	}
	if len(j.batch.Rejects) == 0 {
		return nil
	}
	_, err := in.rejects.choose()
	return err
}

// deliver writes a batch to its outputs, and keeps its position for the next checkpoint.
// After sink.ErrUnavailable it can be called again, and goes on where it stopped.
func (f *flow) deliver(ctx context.Context, j *job) error {
	in, b := j.input, &j.batch
	if j.mark != nil && !slices.Equal(j.mark.Held, in.delivered.Held) { // the last one spoke for other partitions
		in.delivered = event.Watermark{}
		f.advance()
	}
	for ; j.routed <= len(in.routes); j.routed++ {
		var err error
		if f.midBatch = j.routed > 0; j.routed < len(in.routes) {
			err = f.sendSelected(ctx, in, in.routes[j.routed], b)
		} else if len(b.Rejects) > 0 {
			err = f.sendRejects(ctx, in, b)
		}
		if err != nil {
			return err
		}
	}
	f.midBatch, f.urgent = false, f.urgent || b.Urgent
	f.noteUnfinished(in, b)
	if len(b.Events)+len(b.Rejects) > 0 || j.stages[0].events > 0 {
		f.tally.countStages(j)
	}
	if j.mark != nil {
		in.delivered = *j.mark
	}
	if len(b.Position) > 0 {
		f.positions = append(f.positions, ledger.Update{Space: in.part.id, Changes: b.Position})
	}
	if b.OnDurable != nil {
		f.onDurable = append(f.onDurable, b.OnDurable)
	}
	if j.replayed != nil {
		return blame(in.part, in.part.rejects.Advance(j.replayed))
	}
	return nil
}

// sendSelected sends the events that the source's selector has for the route.
func (f *flow) sendSelected(ctx context.Context, in *input, r *route, b *event.Batch) error {
	s, all := in.selector(), b.Events
	if s != nil && s.multiplexing {
		f.selected = s.appendEventsFor(f.selected[:0], r.name, b)
		b.Events = f.selected
		defer func() { b.Events = all }()
	}
	err := f.send(ctx, r, b)
	if errors.Is(err, sink.ErrUnavailable) && !s.requires(r.name, b) {
		skipped := cmp.Or(r.channel, r.outputs[0].part)
		f.tally.count(skipped, loadOf(b), load{})
		f.tally.of(skipped).filtered += int64(len(b.Events))
		skipped.env.Log.Warn("an optional channel is full, so it misses events", "events", len(b.Events))
		return nil
	}
	return err
}

func (f *flow) sendRejects(ctx context.Context, in *input, b *event.Batch) error {
	f.rejected.Reset()
	in.collectRejects(&f.rejected, b)
	if err := f.send(ctx, in.rejects, &f.rejected); err != nil {
		return err
	}
	if len(f.rejected.Rejects) > 0 {
		return blame(in.part, component.WithRemedy(errors.New("the sink of rejects.channel refused a rejected event"),
			"remove that key, to keep rejects in the reject store"))
	}
	f.agent.offerRejects(&f.rejected)
	first := b.Rejects[0]
	in.part.env.Log.Warn("events were rejected; `millrace rejects` lists them", "events", len(b.Rejects),
		"firstBy", first.Component, "firstReason", first.Reason, "file", b.Origin, "offset", first.Event.Offset)
	return nil
}

func (f *flow) send(ctx context.Context, r *route, b *event.Batch) error {
	if len(b.Events) == 0 {
		return nil
	}
	before := len(b.Rejects)
	for {
		out, why := r.choose()
		if out == nil {
			return errors.Join(sink.ErrUnavailable, why)
		}
		err := out.sink.Write(ctx, b)
		for ; errors.Is(err, sink.ErrUnfinished); err = out.sink.Write(ctx, b) {
			f.beat()
			b.Rejects = b.Rejects[:before]
		}
		if err == nil {
			if eager, ok := out.sink.(sink.Eager); ok && eager.WantsCheckpoint() {
				f.urgent = true
			}
			r.turn++
			out.recovered()
			f.countSent(r, out, b, before)
			return nil
		}
		if !errors.Is(err, sink.ErrUnavailable) || ctx.Err() != nil {
			return blame(out.part, cmp.Or(context.Cause(ctx), err))
		}
		b.Rejects = b.Rejects[:before]
		out.penalise(err)
	}
}

func (out *output) penalise(err error) {
	longest := defaultMaxPenalty
	if g := out.part.group; g != nil {
		longest = g.maxPenalty
	}
	out.refusal, out.penalty = err, min(max(2*out.penalty, 100*time.Millisecond), max(longest, 100*time.Millisecond))
	out.until = time.Now().Add(out.penalty)
	out.part.fail(unavailableKey, err, "cannot deliver; the events wait, or go to another sink")
}

func (out *output) recovered() {
	if out.refusal != nil {
		out.refusal, out.penalty = nil, 0
		out.part.trouble.set(unavailableKey, nil)
	}
}

func (f *flow) countSent(r *route, out *output, b *event.Batch, rejectsBefore int) {
	sent := loadOf(b)
	if r.channel != nil {
		r.channel.offer(b)
		f.tally.count(r.channel, sent, sent)
	}
	if out.keepsRejects {
		return
	}
	out.part.offer(b)
	var delivered load
	rejected := signRejects(out.part, b, rejectsBefore)
	if _, later := out.sink.(component.Reporter); !later && !out.part.isLocalChannel() {
		delivered = load{sent.events - rejected, sent.bytes}
	}
	f.tally.count(out.part, sent, delivered)
	f.tally.countRejects(out.part, b.Rejects[rejectsBefore:])
}
