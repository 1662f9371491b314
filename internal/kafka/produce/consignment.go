package produce

import (
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// consignment is one batch's records and their bytes, which the client holds until it has answered for all.
type consignment struct {
	records []kgo.Record
	arena   []byte
	taken   int // by the broker
}

var spareConsignments = sync.Pool{New: func() any { return new(consignment) }}

// own returns a copy of data that lasts as long as the records.
func (c *consignment) own(data []byte) []byte {
	c.arena = append(c.arena, data...)
	return c.arena[len(c.arena)-len(data):]
}

// countTaken notes one more record that the broker has. After the last, c is used again.
func (c *consignment) countTaken() {
	if c.taken++; c.taken == len(c.records) {
		*c = consignment{records: c.records[:0], arena: c.arena[:0]}
		spareConsignments.Put(c)
	}
}
