package native

import (
	"slices"
	"sync"
	"time"
)

// An open client renews its lease every second, so it is kept only for long
// enough to serve the next call of the same burst.
const linger = 2 * time.Second

// pool holds the sessions that no call is using.
type pool struct {
	mu     sync.Mutex
	idle   []*idleSession
	closed bool
}

type idleSession struct {
	*session
	expiry *time.Timer
}

// take returns the most recently used session, or nil.
func (p *pool) take() *session {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	return p.removeLocked(len(p.idle) - 1)
}

func (p *pool) put(s *session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		s.close()
		return
	}
	entry := &idleSession{session: s}
	entry.expiry = time.AfterFunc(linger, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if i := slices.Index(p.idle, entry); i >= 0 {
			p.removeLocked(i).close()
		}
	})
	p.idle = append(p.idle, entry)
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for len(p.idle) > 0 {
		p.removeLocked(0).close()
	}
}

func (p *pool) removeLocked(i int) *session {
	entry := p.idle[i]
	entry.expiry.Stop()
	p.idle = slices.Delete(p.idle, i, i+1)
	return entry.session
}
