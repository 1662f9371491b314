package lookup

import (
	"math"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// cache remembers rows and misses for a while. It is locked once for a batch, not for each key.
type cache struct {
	ttl time.Duration

	mu      sync.Mutex
	entries *simplelru.LRU[string, entry]
}

type entry struct {
	row
	expires time.Time
}

func newCache(ttl time.Duration, maxRows int64) *cache {
	if maxRows == 0 {
		ttl = 0
	}
	entries, _ := simplelru.NewLRU[string, entry](int(min(max(maxRows, 1), math.MaxInt32)), nil) // only a size below 1 fails
	return &cache{ttl: ttl, entries: entries}
}

// fill takes the keys that it knows out of missing, and puts their rows at the indexes that missing gave.
func (c *cache) fill(rows []row, missing map[string]int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	for key, i := range missing {
		if e, ok := c.entries.Get(key); ok && now.Before(e.expires) {
			rows[i] = e.row
			delete(missing, key)
		}
	}
}

// add remembers what was found for keys, and that nothing was for the rest of them.
func (c *cache) add(keys []string, found map[string]row) {
	if c.ttl == 0 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	expires := time.Now().Add(c.ttl)
	for _, key := range keys {
		c.entries.Add(key, entry{found[key], expires})
	}
}
