package sql

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"millrace/component"
	"millrace/event"
)

// follower is the strategies incremental and changed.
type follower struct {
	*reader
	position
	saved   position // in a batch or in the ledger
	recent  recent
	through time.Time // the watermark

	passes   int       // begun since resume
	goal     int64     // the highest value that the first of them found
	began    time.Time // of the present or last one, as are the rest
	highest  sighting
	settled  int64 // rows below it need not be remembered
	blocked  bool  // it stopped at a row dated in the future, which no window helps
	previous int64 // the ordinal of the last row
}

func (f *follower) resume(state map[string][]byte) (err error) {
	*f = follower{reader: f.reader}
	if f.position, err = f.loadPosition(state); err == nil {
		f.saved = f.position
		f.recent, err = loadRecent(state, f.prefix()+"recent/", f.Floor)
	}
	return err
}

func (f *follower) due() (time.Time, bool) {
	if f.passes == 0 {
		return time.Time{}, true
	}
	next, relief := f.schedule.after(f.began), later(f.Sighted.Answered.Add(f.window), f.began.Add(shortestRest))
	relieved := f.Crowded && !f.blocked
	if f.env.Once {
		return relief, relieved && f.Floor <= f.goal
	} else if relieved && relief.Before(next) {
		return relief, true
	}
	return next, true
}

// shortestRest keeps a tiny window from making passes back to back.
const shortestRest = 100 * time.Millisecond

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func (f *follower) begin(ctx context.Context) (*pass, error) {
	f.began = time.Now()
	s, err := f.describe(ctx)
	if err != nil {
		return nil, err
	}
	if f.Kind != "" && f.Kind != kindOf(s.order) {
		return nil, component.WithRemedy(fmt.Errorf("column %s is now %s, and its position is a %s", s.order.Name, s.order.Type, f.Kind), startOver)
	}
	extent, err := f.table.Extent(ctx, s.order)
	if err != nil {
		return nil, err
	}
	f.report(straysIn(extent, s.order))
	f.Kind, f.highest, f.previous = kindOf(s.order), sighting{}, math.MinInt64
	if !extent.Empty {
		if f.highest = (sighting{extent.Highest, f.began, time.Now()}); f.Kind != number {
			f.highest.Value = min(extent.Highest, f.present())
		}
		if extent.Highest+1 < f.Floor {
			f.env.Log.Warn("every row is below the position; if the table was reset, "+startOver, "name", f.name, "column", s.order.Name)
		}
	}
	if f.passes++; f.passes == 1 {
		f.goal = f.highest.Value
	}
	f.settled = f.settledBelow(f.highest)
	return s.open(f.table.From(ctx, s.order, f.Floor))
}

func (f *follower) fill(p *pass, b *event.Batch) (ended bool, err error) {
	for {
		if more, err := p.peek(); err != nil {
			return false, err
		} else if !more {
			f.finish(b, false, 0)
			return true, nil
		}
		ordinal, err := p.order.Ordinal(p.row[p.orderAt])
		if err != nil {
			return false, err
		}
		if ordinal < max(f.previous, f.Floor) {
			return false, fmt.Errorf("the database gave %s = %s out of order", p.order.Name, p.row[p.orderAt])
		}
		// Nothing records which rows of one settled value were taken, so no checkpoint may part them.
		if tied := ordinal == f.previous && ordinal < f.settled; tied && len(b.Data) >= 2*f.batchBytes {
			b.Unfinished = true
			return false, nil
		} else if !tied && len(b.Data) >= f.batchBytes {
			f.Floor = min(ordinal, f.settled)
			f.save(b)
			return false, nil
		}
		f.previous = ordinal
		if room, err := f.admit(p, b, ordinal); err != nil {
			return false, err
		} else if !room {
			f.finish(b, true, ordinal)
			return true, nil
		}
	}
}

// admit takes p.row unless it has been delivered. It reports false if the row would be one too many to remember.
func (f *follower) admit(p *pass, b *event.Batch, ordinal int64) (room bool, err error) {
	if ordinal >= f.settled {
		f.Floor = f.settled
		f.recent.forgetBelow(b, f.Floor)
	} else if len(f.recent.rows) == 0 {
		p.take(b, f.timeOf(ordinal))
		return true, nil
	}
	key, content := f.recent.digests(p)
	id, row := rowID{ordinal, key}, recentRow{content, f.passes}
	switch before, known := f.recent.rows[id]; {
	case known && before.pass == f.passes:
		return false, component.WithRemedy(fmt.Errorf("two rows with %s = %s have the same %s", p.order.Name, p.row[p.orderAt], strings.Join(p.keyNames, " and ")),
			"set key to columns that tell all rows apart")
	case known && (f.strategy == incremental || before.content == content):
		f.recent.rows[id] = recentRow{before.content, f.passes}
		p.skip()
		return true, nil
	case ordinal < f.settled:
	case !known && len(f.recent.rows) >= f.maxRecent:
		return false, nil
	default:
		f.recent.remember(b, id, row)
	}
	p.take(b, f.timeOf(ordinal))
	return true, nil
}

// finish ends a pass: after its last row or, if crowded, before one with the given ordinal.
func (f *follower) finish(b *event.Batch, crowded bool, stop int64) {
	switch through := f.began.Add(-f.window); {
	case !crowded:
		f.through = through
	case f.Kind != number && f.timeOf(stop).Before(through):
		f.through = f.timeOf(stop)
	case f.Kind != number:
		f.through = through
	case !f.Sighted.Asked.IsZero() && stop > f.Sighted.Value:
		f.through = f.Sighted.Asked.Add(-f.window)
	}
	// A sighting is kept until it has been used, or else none would ever ripen.
	if !f.highest.Asked.IsZero() && (f.Sighted.Asked.IsZero() || f.ripe(f.Sighted) && f.highest.Value != f.Sighted.Value) {
		f.Sighted = f.highest
	}
	if crowded && (!f.Crowded || f.passes == 1) {
		f.env.Log.Info("more rows are within lateCommitWindow than maxRecentRows, so the rest wait for it to pass", "name", f.name, "window", f.window)
	}
	f.Floor, f.Crowded = f.settled, crowded
	if f.blocked = crowded && f.Kind != number && f.timeOf(stop).After(time.Now().Add(f.window)); f.blocked {
		f.report(component.WithRemedy(errors.New("rows dated in the future wait, as they are too many to remember"), "check timeZone and the clocks, or raise maxRecentRows"))
	}
	if f.position != f.saved || len(b.Events)+len(b.Position) > 0 {
		f.save(b)
	}
}

func (f *follower) save(b *event.Batch) {
	f.recent.forgetBelow(b, f.Floor)
	f.saved, b.Position = f.position, append(b.Position, component.Put(f.positionKey(), f.position))
}

func (f *follower) watermark() time.Time { return f.through }
