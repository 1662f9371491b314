// Package avroevent encodes an event as Flume's Avro datum: a map of headers,
// then the body. {a: b} and "hi" are 02 02 61 02 62 00 04 68 69.
package avroevent

import (
	"errors"
	"strconv"

	"millrace/event"
	"millrace/internal/avrobin"
)

// MaxHeaders is the most headers that Decode accepts on one event. Listing them takes quadratic time.
const MaxHeaders = 1000

// ErrTooManyHeaders is the error for an event with more.
var ErrTooManyHeaders = errors.New("an event has more than " + strconv.Itoa(MaxHeaders) + " headers")

// Append appends the datum for e, an event of b. Its time becomes the timestamp header.
func Append(out []byte, b *event.Batch, e *event.Event) []byte {
	start, count := len(out), 0
	out = append(out, 0) // the count, which nearly always fits
	for name, value := range b.Headers(e) {
		out = avrobin.AppendBytes(avrobin.AppendBytes(out, name), value)
		count++
	}
	var digits [20]byte
	if e.Time != event.NoTime {
		out = avrobin.AppendBytes(avrobin.AppendBytes(out, event.TimeHeader), strconv.AppendInt(digits[:0], e.Time, 10))
		count++
	}
	if count > 0 {
		encoded := avrobin.AppendLong(digits[:0], count)
		if len(encoded) > 1 {
			out = append(out, encoded[1:]...)
			copy(out[start+len(encoded):], out[start+1:])
		}
		copy(out[start:], encoded)
		out = append(out, 0)
	}
	return avrobin.AppendBytes(out, b.Body(e))
}

// Decode appends to b a copy of the event that data begins with. After an error it has appended none.
func Decode(b *event.Batch, data []byte) (rest []byte, err error) {
	r := avrobin.Reader{Rest: data}
	for i := range r.Items() {
		r.Bytes()
		if r.Bytes(); i == MaxHeaders {
			r.Fail(ErrTooManyHeaders)
		}
	}
	body := r.Bytes()
	if r.Err != nil {
		return nil, r.Err
	}
	e, headers := b.Append(body, 0), avrobin.Reader{Rest: data}
	for range headers.Items() {
		b.SetHeader(e, b.HeaderName(headers.Bytes()), headers.Bytes())
	}
	return r.Rest, nil
}
