package format

import (
	"crypto/rand"
	"encoding/binary"
	"math/bits"
	"time"

	"millrace/event"
)

const keySize = 8

// CanCompressBlocks reports whether SequenceFile can use c.
func (c *Codec) CanCompressBlocks() bool { return c.whole != nil }

// SequenceFile is Hadoop's container as Flume fills it: the key is the event's time, or
// else the present, and the value is its body as Text or as BytesWritable. With a codec,
// which may be nil, each frame is one compressed block.
func SequenceFile(text bool, c *Codec) Format {
	f, valueClass := Format{Name: "sequence"}, "org.apache.hadoop.io.BytesWritable"
	if text {
		valueClass = "org.apache.hadoop.io.Text"
	}
	start := appendText(appendText([]byte("SEQ\x06"), "org.apache.hadoop.io.LongWritable"), valueClass)
	if c == nil {
		start = append(start, 0, 0)
	} else {
		f.Name, f.Extension = f.Name+"+"+c.Name, c.Extension
		start = appendText(append(start, 1, 1), c.Class) // compressed, and by the block
	}
	start = append(start, 0, 0, 0, 0) // no metadata

	f.Begin = func(string) ([]byte, Frame) {
		marker := newMarker()
		return []byte(string(start) + marker), func(out, run []byte, events int) []byte {
			if out = append(append(out, 0xff, 0xff, 0xff, 0xff), marker...); c == nil {
				return append(out, run...)
			}
			return appendSequenceBlock(out, run, events, c.whole)
		}
	}
	// A record is the length of its key and value, the length of its key, and those two.
	f.Append = func(run []byte, b *event.Batch, e *event.Event) []byte {
		at, body, key := len(run), b.Body(e), e.Time
		if key == event.NoTime {
			key = time.Now().UnixMilli()
		}
		run = binary.BigEndian.AppendUint64(append(run, 0, 0, 0, 0, 0, 0, 0, keySize), uint64(key))
		if text {
			run = appendText(run, body)
		} else {
			run = append(binary.BigEndian.AppendUint32(run, uint32(len(body))), body...)
		}
		binary.BigEndian.PutUint32(run[at:], uint32(len(run)-at-8))
		return run
	}
	return f
}

// newMarker returns the 16 bytes by which a reader finds its place in the middle of a file.
func newMarker() string {
	var marker [16]byte
	_, _ = rand.Read(marker[:]) // it does not fail
	return string(marker[:])
}

// appendSequenceBlock sorts records into four columns, and compresses each.
func appendSequenceBlock(out, records []byte, count int, compress compressor) []byte {
	keySizes, keys, valueSizes, values := borrow(), borrow(), borrow(), borrow()
	for len(records) > 0 {
		record := records[8 : 8+binary.BigEndian.Uint32(records)]
		records = records[8+len(record):]
		*keySizes, *keys = append(*keySizes, keySize), append(*keys, record[:keySize]...)
		*valueSizes, *values = appendVInt(*valueSizes, len(record)-keySize), append(*values, record[keySize:]...)
	}
	out = appendVInt(out, count)
	compressed := borrow()
	defer scratches.Put(compressed)
	for _, column := range []*[]byte{keySizes, keys, valueSizes, values} {
		*compressed = compress((*compressed)[:0], *column)
		out = appendText(out, *compressed)
		scratches.Put(column)
	}
	return out
}

// appendText appends data after its length, as Hadoop writes a Text.
func appendText[T string | []byte](out []byte, data T) []byte {
	return append(appendVInt(out, len(data)), data...)
}

// appendVInt appends Hadoop's variable-length form of n, which is not negative.
func appendVInt(out []byte, n int) []byte {
	if n < 128 {
		return append(out, byte(n))
	}
	size := (bits.Len(uint(n)) + 7) / 8
	out = append(out, byte(-112-size))
	for ; size > 0; size-- {
		out = append(out, byte(n>>(8*(size-1))))
	}
	return out
}
