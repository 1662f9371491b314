package agent

import (
	"sync"
	"time"
)

// Keys of troubles that are not a destination's or the owner's own.
const (
	pausedKey      = "\x00paused"
	unavailableKey = "\x00unavailable"
	setAsideKey    = "\x00set aside" // never cleared: only an operator can mend it
)

// trouble is what is wrong with a part or flow now, by what it concerns, and what was wrong last.
type trouble struct {
	mu      sync.Mutex
	current map[string]incident
	last    incident
}

type incident struct {
	err   error
	since time.Time
}

// set records err under key, or with nil that all is well again.
func (t *trouble) set(key string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil {
		delete(t.current, key)
		return
	}
	if t.current == nil {
		t.current = map[string]incident{}
	}
	t.last = incident{err, time.Now()}
	if earlier, ok := t.current[key]; ok {
		t.last.since = earlier.since
	}
	t.current[key] = t.last
}

// worst returns the oldest of the present incidents whose key counts or, if there is none, the last one.
func (t *trouble) worst(counts func(key string) bool) (found incident, ongoing bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key, i := range t.current {
		if counts(key) && (!ongoing || i.since.Before(found.since)) {
			found, ongoing = i, true
		}
	}
	if !ongoing {
		found = t.last
	}
	return found, ongoing
}

func anyKey(string) bool { return true }

func isDestination(key string) bool { return key != "" && key[0] != 0 }

// fail counts and logs err, and shows it in the status until key is cleared.
func (p *part) fail(key string, err error, message string, attributes ...any) {
	p.trouble.set(key, err)
	p.meter.errors.Inc()
	p.env.Log.Error(message, append(attributes, "error", err)...)
}
