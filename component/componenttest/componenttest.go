// Package componenttest stands in for what the agent gives a component.
package componenttest

import (
	"log/slog"
	"maps"
	"sync"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"millrace/component"
	"millrace/event"
	"millrace/internal/fsys"
)

// Env returns an environment on the real disk, with an empty state, a folder of the test's, and no log.
func Env(t testing.TB) component.Env {
	return component.Env{Log: slog.New(slog.DiscardHandler), Disk: fsys.OS{}, State: new(State), Dir: t.TempDir(), Counter: Counters{}.Get}
}

// Counters holds those that a component has asked for, by name.
type Counters map[string]prometheus.Counter

// Get is for Env.Counter. It takes one caller at a time.
func (c Counters) Get(name, help string) prometheus.Counter {
	if c[name] == nil {
		c[name] = prometheus.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	return c[name]
}

// State is a component.State in memory. Its zero value is empty.
type State struct {
	mu     sync.Mutex
	values map[string][]byte
}

// Load implements component.State.
func (s *State) Load() map[string][]byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.values)
}

// Commit implements component.State. It never fails.
func (s *State) Commit(changes ...event.Change) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.values == nil {
		s.values = map[string][]byte{}
	}
	for _, c := range changes {
		if s.values[c.Key] = c.Value; c.Value == nil {
			delete(s.values, c.Key)
		}
	}
	return nil
}
