// Package avrobin reads and writes the primitives of Avro's binary encoding, without allocating.
package avrobin

import (
	"encoding/binary"
	"errors"
	"iter"
)

// AppendLong appends an int, a long, a count, or the index of an enum or union.
func AppendLong[T int | int64](out []byte, n T) []byte { return binary.AppendVarint(out, int64(n)) }

// AppendBytes appends bytes or a string.
func AppendBytes[T []byte | string](out []byte, data T) []byte {
	return append(AppendLong(out, len(data)), data...)
}

// ErrMalformed is a Reader's error.
var ErrMalformed = errors.New("the Avro data is malformed or cut short")

// Reader consumes Rest. After an error it returns zero values, so a caller checks Err once, at the end.
type Reader struct {
	Rest []byte
	Err  error
}

// Fail stops the reader, and keeps the first error.
func (r *Reader) Fail(err error) {
	if r.Rest = nil; r.Err == nil {
		r.Err = err
	}
}

// Long reads what AppendLong writes.
func (r *Reader) Long() int64 {
	n, size := binary.Varint(r.Rest)
	if size <= 0 {
		r.Fail(ErrMalformed)
		return 0
	}
	r.Rest = r.Rest[size:]
	return n
}

// Fixed returns the next n bytes, which are not copied.
func (r *Reader) Fixed(n int64) (data []byte) {
	if n < 0 || n > int64(len(r.Rest)) {
		r.Fail(ErrMalformed)
		return nil
	}
	data, r.Rest = r.Rest[:n:n], r.Rest[n:]
	return data
}

// Bytes reads what AppendBytes writes, and does not copy it.
func (r *Reader) Bytes() []byte { return r.Fixed(r.Long()) }

// Items yields the number of each item of an array or map. The caller reads the item.
func (r *Reader) Items() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, left := 0, int64(0); ; i, left = i+1, left-1 {
			if left == 0 {
				left = r.blockCount()
			}
			if left <= 0 || r.Err != nil || !yield(i) {
				return
			}
		}
	}
}

func (r *Reader) blockCount() int64 {
	count := r.Long()
	if count < 0 {
		r.Long() // the block's size
		if count = -count; count < 0 {
			r.Fail(ErrMalformed)
		}
	}
	return count
}
