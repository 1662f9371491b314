package sql

import (
	"context"
	"errors"
	"time"

	"millrace/component"
	"millrace/event"
)

// snapshots is the strategy full.
type snapshots struct {
	*reader
	position
	first  day // when the source started, which counts until there has been a snapshot
	taking day

	// Of the attempts that no checkpoint has taken:
	attempts    int
	began, read time.Time // the last of them
	notBefore   time.Time
}

// After a failure a snapshot starts from its first row. So that it does not keep the
// database busy for ever, each further attempt waits for longer, up to this.
const longestRest = time.Hour

func (s *snapshots) resume(state map[string][]byte) (err error) {
	if s.position, err = s.loadPosition(state); err != nil {
		return err
	}
	if s.first == 0 {
		s.first = s.today()
	}
	if s.Day+s.daysBack >= s.taking {
		s.attempts = 0
	}
	if s.notBefore = (time.Time{}); s.attempts > 1 && !s.env.Once {
		s.notBefore = s.read.Add(min(s.read.Sub(s.began)<<min(s.attempts-2, 12), longestRest))
		s.report(component.WithRemedy(errors.New("a snapshot was cut short more than once, and will be tried again"), "the log has the cause"))
	}
	return nil
}

func (s *snapshots) today() day { return dayOf(time.Now(), s.zone) }

// owed is the first day that may yet get a snapshot.
func (s *snapshots) owed() day {
	if s.Day == 0 {
		return s.first
	}
	return s.Day + s.daysBack + 1
}

func (s *snapshots) due() (time.Time, bool) {
	if s.env.Once {
		return time.Time{}, s.owed() <= s.first
	}
	return later(s.schedule.firstFrom(s.owed()), s.notBefore), true
}

func (s *snapshots) begin(ctx context.Context) (*pass, error) {
	shape, err := s.describe(ctx)
	if err != nil {
		return nil, err
	}
	// One that was due yesterday is still yesterday's, until today's is due.
	taking, due := s.today(), s.schedule.firstFrom(s.owed())
	if !s.env.Once && dayOf(due, s.zone) == taking-1 && time.Now().Before(s.schedule.firstFrom(taking)) {
		taking--
	}
	if missed := dayOf(due, s.zone); missed < taking {
		s.env.Log.Warn("days have passed with no snapshot, and stay empty", "name", s.name, "from", missed-s.daysBack, "to", taking-1-s.daysBack)
	}
	if taking != s.taking {
		s.attempts = 0
	}
	s.attempts++
	s.taking, s.began, s.read = taking, time.Now(), time.Now()
	return shape.open(s.table.All(ctx))
}

// timeOf gives all rows of a snapshot one time. Noon is in the same day for a sink with almost any other zone.
func (s *snapshots) timeOf(d day) time.Time { return (d - s.daysBack).at(12, s.zone) }

func (s *snapshots) fill(p *pass, b *event.Batch) (ended bool, err error) {
	defer func() { s.read = time.Now() }()
	for at := s.timeOf(s.taking); len(b.Data) < s.batchBytes; p.take(b, at) {
		if more, err := p.peek(); err != nil {
			return false, err
		} else if !more {
			s.finish(b, p.count)
			return true, nil
		}
	}
	b.Unfinished = true
	return false, nil
}

func (s *snapshots) finish(b *event.Batch, rows int64) {
	filed := s.taking - s.daysBack
	s.Day = filed
	b.Position = []event.Change{component.Put(s.positionKey(), s.position)}
	b.OnDurable = func() {
		s.report(nil)
		s.env.Log.Info("took a snapshot", "name", s.name, "day", filed, "rows", rows)
	}
}

func (s *snapshots) watermark() time.Time {
	if owed := s.timeOf(s.owed()); owed.Before(time.Now()) {
		return owed
	}
	return time.Now()
}
