package event

import (
	"iter"
	"strconv"
)

// TimeHeader is the name under which Event.Time appears among the headers.
const TimeHeader = "timestamp"

// link is an index into one of the batch's slices, plus one; zero ends a list.
type link uint32

// Each event has a list of headers, newest first, and the batch has one that all share.
type header struct {
	name    string
	value   span
	older   link
	deleted bool
}

// SetShared gives every event of the batch a header, unless it has its own.
func (b *Batch) SetShared(name, value string) {
	b.values = append(b.values, value...)
	b.shared = b.push(header{name: name, older: b.shared}, len(value))
}

// SetHeader sets a header of e to a copy of value. Setting TimeHeader sets
// e.Time: to NoTime if value is not a whole number.
func (b *Batch) SetHeader(e *Event, name string, value []byte) {
	if name == TimeHeader {
		ms, err := strconv.ParseInt(string(value), 10, 64)
		if err == nil {
			e.Time = ms
			return
		}
		e.Time = NoTime
	}
	b.values = append(b.values, value...)
	e.headers = b.push(header{name: name, older: e.headers}, len(value))
}

// HeaderName returns name as a string. It allocates only if no recent header of the batch has that name.
func (b *Batch) HeaderName(name []byte) string {
	const recent = 64
	if string(name) == TimeHeader {
		return TimeHeader
	}
	for i := len(b.headers) - 1; i >= max(0, len(b.headers)-recent); i-- {
		if b.headers[i].name == string(name) {
			return b.headers[i].name
		}
	}
	return string(name)
}

// DeleteHeader removes a header from e, also a shared one.
func (b *Batch) DeleteHeader(e *Event, name string) {
	if name == TimeHeader {
		e.Time = NoTime
	}
	if b.find(e, name) != nil {
		e.headers = b.push(header{name: name, older: e.headers, deleted: true}, 0)
	}
}

// Header returns the value of one of e's headers.
func (b *Batch) Header(e *Event, name string) (value []byte, ok bool) {
	if name == TimeHeader && e.Time != NoTime {
		return strconv.AppendInt(nil, e.Time, 10), true
	}
	if h := b.find(e, name); h != nil && !h.deleted {
		return b.values[h.value.start:h.value.end:h.value.end], true
	}
	return nil, false
}

// Headers yields each of e's headers once, in no set order. It leaves out
// TimeHeader when e.Time holds it.
func (b *Batch) Headers(e *Event) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for _, at := range [...]link{e.headers, b.shared} {
			for ; at != 0; at = b.headers[at-1].older {
				h := &b.headers[at-1]
				hidden := h.deleted || b.find(e, h.name) != h || h.name == TimeHeader && e.Time != NoTime
				if !hidden && !yield(h.name, b.values[h.value.start:h.value.end:h.value.end]) {
					return
				}
			}
		}
	}
}

func (b *Batch) find(e *Event, name string) *header {
	for _, at := range [...]link{e.headers, b.shared} {
		for ; at != 0; at = b.headers[at-1].older {
			if h := &b.headers[at-1]; h.name == name {
				return h
			}
		}
	}
	return nil
}

// push adds h, whose value is the last n bytes of b.values.
func (b *Batch) push(h header, n int) link {
	h.value = span{uint32(len(b.values) - n), uint32(len(b.values))}
	b.headers = append(b.headers, h)
	return link(len(b.headers))
}

// HeaderMap returns a copy of e's headers, TimeHeader included. It is for code that is not in a hurry.
func (b *Batch) HeaderMap(e *Event) map[string]string {
	headers := map[string]string{}
	for name, value := range b.Headers(e) {
		headers[name] = string(value)
	}
	if e.Time != NoTime {
		headers[TimeHeader] = strconv.FormatInt(e.Time, 10)
	}
	return headers
}
