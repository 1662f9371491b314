package bucket

import (
	"bytes"
	"encoding/binary"
	"path"
	"slices"
	"strings"
	"time"

	"millrace/event"
)

const (
	// Undated is the folder, under the root, of events that have no usable time.
	Undated = "_undated"

	// What a missing or empty header becomes. Hive's word would hide a file, so a prefix has its own.
	missingInPath   = "__HIVE_DEFAULT_PARTITION__"
	missingInPrefix = "none"

	// Names are at most 255 bytes; a file's needs room for its number and its in-use parts.
	maxFolderName = 255
	maxPrefix     = 150

	maxCached = 1 << 15
)

// Bucket is where some events go.
type Bucket struct {
	Dir, Prefix string // Dir is relative to the root
	Key         string // the two together
	// End is when the folder's span of time ends. It is zero if the folder has none.
	End time.Time

	Undated       bool
	MissingHeader string // one of the headers that the path names and the event lacks
}

// Rounding floors one field of the local time to a multiple of Value. The zero value does nothing.
type Rounding struct {
	Unit  time.Duration `json:"unit"` // a second, minute or hour
	Value int64         `json:"value"`
}

// Router finds each event's bucket, and formats a bucket's path only once. It is not safe for concurrent use.
type Router struct {
	dir, prefix Template
	zone        *time.Location
	rounding    Rounding
	unit        unit
	headers     []string

	// The zone's offset holds from zoneFrom to zoneTo; slot from slotFrom to slotTo, in milliseconds.
	zoneFrom, zoneTo, offset int64
	slotFrom, slotTo         int64

	key, lastKey []byte
	last         *Bucket
	cache        map[string]*Bucket
}

// NewRouter returns a router for a folder below the root and a file prefix.
func NewRouter(dir, prefix Template, zone *time.Location, rounding Rounding) *Router {
	r := &Router{dir: dir, prefix: prefix, zone: zone, rounding: rounding, unit: max(dir.unit, prefix.unit), cache: map[string]*Bucket{}}
	for _, p := range slices.Concat(dir.pieces, prefix.pieces) {
		if p.header != "" {
			r.headers = append(r.headers, p.header)
		}
	}
	return r
}

// Dated reports whether the templates have a time escape.
func (r *Router) Dated() bool { return r.unit != timeless }

// usable excludes 1970, where a missing time or one in seconds ends up, and years of other than four digits.
// The eve of 1970 goes with it: that has -1, and the first midnight of each zone east of Greenwich.
func usable(ms int64) bool {
	const year1000, eve, year1971, year10000 = -30610224000_000, -86400_000, 31536000_000, 253402300800_000
	return year1971 <= ms && ms < year10000 || year1000 <= ms && ms < eve
}

// Route returns the bucket of e, taking ms as its time.
func (r *Router) Route(b *event.Batch, e *event.Event, ms int64) *Bucket {
	dated := r.unit != timeless && usable(ms)
	if dated && r.slotFrom <= ms && ms < r.slotTo && len(r.headers) == 0 {
		return r.last
	}
	r.key = r.key[:0]
	r.slotFrom, r.slotTo = 0, 0
	if dated {
		r.findSlot(ms)
	}
	r.key = binary.AppendVarint(binary.AppendVarint(r.key, r.slotFrom), r.slotTo)
	for _, name := range r.headers {
		value, _ := b.Header(e, name)
		r.key = append(binary.AppendUvarint(r.key, uint64(len(value))), value...)
	}
	if bytes.Equal(r.key, r.lastKey) {
		return r.last
	}
	r.key, r.lastKey = r.lastKey, r.key
	if r.last = r.cache[string(r.lastKey)]; r.last == nil {
		if len(r.cache) >= maxCached {
			clear(r.cache)
		}
		r.last = r.format(b, e, ms)
		if len(r.lastKey) <= 1024 {
			r.cache[string(r.lastKey)] = r.last
		}
	}
	return r.last
}

// findSlot finds a stretch of time around ms in which the templates give one result.
func (r *Router) findSlot(ms int64) {
	if ms < r.zoneFrom || ms >= r.zoneTo {
		t := time.UnixMilli(ms).In(r.zone)
		_, offset := t.Zone()
		from, to := t.ZoneBounds()
		if r.zoneFrom, r.zoneTo, r.offset = from.UnixMilli(), to.UnixMilli(), int64(offset)*1000; to.IsZero() {
			r.zoneTo = 1 << 62
		}
	}
	width := widths[max(r.unit, day)]
	from := floor(ms+r.offset, width) - r.offset
	r.slotFrom, r.slotTo = max(from, r.zoneFrom), min(from+width, r.zoneTo)
}

var widths = [...]int64{day: 86400_000, hour: 3600_000, minute: 60_000, second: 1000, millisecond: 1}

func floor(n, step int64) int64 { return n - (n%step+step)%step }

// round returns the stretch of local time, in milliseconds, that local is rounded into.
func (r Rounding) round(local int64) (from, to int64) {
	if r.Value == 0 {
		return local, local + 1
	}
	field := r.Unit.Milliseconds()
	parent := field * 60
	if r.Unit == time.Hour {
		parent = widths[day]
	}
	start := floor(local, parent)
	from = start + floor(local-start, field*r.Value)
	return from, min(from+field*r.Value, start+parent)
}

func (r *Router) format(b *event.Batch, e *event.Event, ms int64) *Bucket {
	bucket := &Bucket{Undated: r.unit != timeless && !usable(ms)}
	header := func(name string) []byte {
		value, _ := b.Header(e, name)
		if len(value) == 0 {
			bucket.MissingHeader = name
		}
		return value
	}
	var rounded time.Time
	if r.unit != timeless && !bucket.Undated {
		from, to := r.rounding.round(ms + r.offset)
		fixed := time.FixedZone("", int(r.offset/1000))
		rounded = time.UnixMilli(from - r.offset).In(fixed)
		bucket.End = r.end(time.UnixMilli(to - 1 - r.offset).In(fixed))
	}

	dir, prefix := Undated, r.prefix.expand(ms, rounded, header, missingInPrefix)
	if bucket.Undated {
		prefix = strings.TrimLeft(strings.ReplaceAll(prefix, "/", "-"), "._-")
	} else {
		dir = r.dir.expand(ms, rounded, header, missingInPath)
	}
	names := strings.Split(dir+"/"+prefix, "/")
	for i := range names {
		names[i] = shorten(names[i], maxFolderName)
	}
	bucket.Dir, bucket.Prefix = path.Join(names[:len(names)-1]...), shorten(names[len(names)-1], maxPrefix)
	if bucket.Prefix == "" {
		bucket.Prefix = missingInPrefix
	}
	bucket.Key = bucket.Dir + "/" + bucket.Prefix
	return bucket
}

// end returns when the folder that holds t is over.
func (r *Router) end(t time.Time) time.Time {
	switch r.dir.unit {
	case timeless:
		return time.Time{}
	case year:
		return r.dayStart(t.Year()+1, 1, 1)
	case month:
		return r.dayStart(t.Year(), t.Month()+1, 1)
	case day:
		return r.dayStart(t.Year(), t.Month(), t.Day()+1)
	}
	width := widths[r.dir.unit]
	return time.UnixMilli(floor(t.UnixMilli()+r.offset, width) + width - r.offset)
}

func (r *Router) dayStart(year int, month time.Month, day int) time.Time {
	start := time.Date(year, month, day, 0, 0, 0, 0, r.zone)
	if start.Hour() == 23 { // the clocks skip this midnight, and Date went back instead of on
		_, start = start.ZoneBounds()
	}
	return start
}

// Wildcard stands in a Pattern for the value of a header.
const Wildcard = "\uE000"

// Pattern returns the folder of the given time with Wildcard for each header, and when that folder ends.
func (r *Router) Pattern(t time.Time) (dir string, end time.Time) {
	var b event.Batch
	e := b.Append(nil, 0)
	for _, name := range r.headers {
		b.SetHeader(e, name, []byte(Wildcard))
	}
	found := r.Route(&b, e, t.UnixMilli())
	return found.Dir, found.End
}
