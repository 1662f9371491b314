package format

import (
	"cmp"
	"math/bits"
	"slices"
	"strconv"
	"unicode/utf16"

	"millrace/event"
)

// Text is each body, followed by a newline if asked for.
func Text(newline bool) Format {
	return Format{Name: "text", Append: func(run []byte, b *event.Batch, e *event.Event) []byte {
		if run = append(run, b.Body(e)...); newline {
			run = append(run, '\n')
		}
		return run
	}}
}

// HeaderAndText is Text with "{name=value, name=value} " before each body. The
// headers come in the order of Java's HashMap, since scripts may count on it.
func HeaderAndText(newline bool) Format {
	type header struct {
		name  string
		value []byte
		hash  uint32
	}
	var headers []header
	var millis []byte
	text := Text(newline)
	return Format{Name: "header_and_text", Append: func(run []byte, b *event.Batch, e *event.Event) []byte {
		headers = headers[:0]
		for name, value := range b.Headers(e) {
			headers = append(headers, header{name, value, javaHash(name)})
		}
		if e.Time != event.NoTime { // taken for the oldest, as it usually is
			millis = strconv.AppendInt(millis[:0], e.Time, 10)
			headers = append(headers, header{event.TimeHeader, millis, javaHash(event.TimeHeader)})
		}
		// A HashMap has 16 slots, doubles when over three quarters full, and keeps a slot's oldest first.
		mask := uint32(max(16, 1<<bits.Len(uint(max(0, 4*len(headers)-1)/3))) - 1)
		slices.Reverse(headers)
		slices.SortStableFunc(headers, func(x, y header) int { return cmp.Compare(x.hash&mask, y.hash&mask) })

		run = append(run, '{')
		for i, h := range headers {
			if i > 0 {
				run = append(run, ", "...)
			}
			run = append(append(append(run, h.name...), '='), h.value...)
		}
		return text.Append(append(run, "} "...), b, e)
	}}
}

// javaHash is String.hashCode as a HashMap spreads it.
func javaHash(s string) (hash uint32) {
	for _, r := range s {
		if r > 0xFFFF {
			high, low := utf16.EncodeRune(r)
			hash, r = 31*hash+uint32(high), low
		}
		hash = 31*hash + uint32(r)
	}
	return hash ^ hash>>16
}
