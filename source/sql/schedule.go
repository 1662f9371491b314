package sql

import (
	"errors"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"millrace/conf"
)

// schedule is an interval or a cron expression.
type schedule struct {
	interval time.Duration
	cron     cron.Schedule
	zone     *time.Location
}

func parseSchedule(text string) (schedule, error) {
	if d, err := conf.ParseDuration(text, time.Second); err == nil && d > 0 {
		return schedule{interval: d}, nil
	}
	if !strings.Contains(text, "TZ=") && !strings.HasPrefix(text, "@every") {
		if c, err := cron.ParseStandard(text); err == nil && !c.Next(time.Now()).IsZero() {
			return schedule{cron: c}, nil
		}
	}
	return schedule{}, errors.New("expected an interval such as 30s, 10m or 1h, or the cron fields minute, hour, day, month and weekday, such as 30 2 * * *")
}

// after returns when the pass after one that began at t is due.
func (s schedule) after(t time.Time) time.Time {
	if s.cron == nil {
		return t.Add(s.interval)
	}
	return s.cron.Next(t.In(s.zone))
}

// firstFrom returns when the first pass from the start of d on is due.
func (s schedule) firstFrom(d day) time.Time {
	start := d.at(0, s.zone)
	if dayOf(start, s.zone) < d { // summer time skips this midnight
		start = d.at(1, s.zone)
	}
	if s.cron == nil {
		return start
	}
	return s.after(start.Add(-time.Second))
}

// day is a date, as days since 1970. As text it is 2024-03-05.
type day int

const secondsPerDay = 24 * 60 * 60

func dayOf(t time.Time, zone *time.Location) day {
	_, offset := t.In(zone).Zone()
	return day((t.Unix() + int64(offset)) / secondsPerDay)
}

func (d day) at(hour int, zone *time.Location) time.Time {
	return time.Date(1970, 1, 1+int(d), hour, 0, 0, 0, zone)
}

func (d day) String() string { return d.at(0, time.UTC).Format(time.DateOnly) }

func (d day) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

func (d *day) UnmarshalText(text []byte) error {
	t, err := time.Parse(time.DateOnly, string(text))
	*d = dayOf(t, time.UTC)
	return err
}
