package formats

import (
	"encoding/binary"
	"fmt"
)

// cursor is the unread part of a file. Its methods panic on bad data, and Bodies reports that.
type cursor []byte

func expect(ok bool, what string) {
	if !ok {
		panic("wrong " + what)
	}
}

func must(data []byte, err error) []byte {
	expect(err == nil, fmt.Sprint("compressed data: ", err))
	return data
}

func (c *cursor) take(n int) (data cursor) {
	expect(n <= len(*c), "length")
	data, *c = (*c)[:n], (*c)[n:]
	return data
}

func (c *cursor) byte() int  { return int(c.take(1)[0]) }
func (c *cursor) int32() int { return int(int32(binary.BigEndian.Uint32(c.take(4)))) }

// vint is Hadoop's variable-length number.
func (c *cursor) vint() (n int) {
	first := int(int8(c.byte()))
	if first >= 0 {
		return first
	}
	for range -112 - first {
		n = n<<8 | c.byte()
	}
	return n
}

// long is Avro's.
func (c *cursor) long() int {
	n, size := binary.Varint(*c)
	expect(size > 0, "number")
	c.take(size)
	return int(n)
}
