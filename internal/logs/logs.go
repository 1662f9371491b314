// Package logs keeps a repeating message from flooding the log.
package logs

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// Of one warning or error, this many pass in each period.
const burst, period = 3, time.Minute

// Limit returns a handler that passes each warning or error, of each component, a
// few times a minute. The first to pass after a quiet spell says how many did not.
func Limit(next slog.Handler) slog.Handler {
	return limited{Handler: next, seen: &seen{counts: map[string]*count{}}}
}

type limited struct {
	slog.Handler
	seen  *seen
	scope string
}

type seen struct {
	mu     sync.Mutex
	counts map[string]*count
}

type count struct {
	since time.Time
	times int
}

func (h limited) Handle(ctx context.Context, r slog.Record) error {
	if r.Level >= slog.LevelWarn {
		pass, suppressed := h.seen.admit(h.scope+r.Message, r.Time)
		if !pass {
			return nil
		}
		if suppressed > 0 {
			r.AddAttrs(slog.Int("suppressed", suppressed))
		}
	}
	return h.Handler.Handle(ctx, r)
}

func (s *seen) admit(message string, now time.Time) (pass bool, suppressed int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.counts[message]
	if c == nil {
		if len(s.counts) > 10_000 {
			clear(s.counts)
		}
		c = &count{since: now}
		s.counts[message] = c
	}
	if now.Sub(c.since) >= period {
		suppressed, *c = max(0, c.times-burst), count{since: now}
	}
	c.times++
	return c.times <= burst, suppressed
}

func (h limited) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, a := range attrs {
		h.scope += a.String() + " "
	}
	h.Handler = h.Handler.WithAttrs(attrs)
	return h
}

func (h limited) WithGroup(name string) slog.Handler {
	h.Handler = h.Handler.WithGroup(name)
	return h
}
