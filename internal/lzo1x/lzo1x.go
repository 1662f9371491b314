// Package lzo1x compresses a block in the LZO1X format.
//
// A block alternates literal bytes and matches, which repeat earlier output. The
// low two bits SS of a match give the number of literals after it, if that is 1
// to 3. These are the instructions that Append writes:
//
//	17+n                         n literals, from 1 to 238, at the start of the block only
//	0000LLLL                     3+L literals
//	LLLDDDSS HHHHHHHH            a match of 1+L bytes (3 to 8), 1+8H+D back (up to 2 KiB)
//	001LLLLL DDDDDDSS DDDDDDDD   a match of 2+L bytes, 1+D back (up to 16 KiB)
//	0001HLLL DDDDDDSS DDDDDDDD   a match of 2+L bytes, 16384(1+H)+D back (under 48 KiB)
//	00010001 00000000 00000000   the end
//
// A length that its L bits cannot hold leaves them zero and goes on in further
// bytes: each zero adds 255 to their largest value, and a last byte adds itself.
package lzo1x

import (
	"encoding/binary"
	"math/bits"
)

const (
	nearLimit   = 2 << 10
	middleLimit = 16 << 10
	farLimit    = 48<<10 - 1

	minMatch  = 4
	tableBits = 14
)

// Append adds to out the compressed form of plain, which must be under 2 GiB.
func Append(out, plain []byte) []byte {
	var seen [1 << tableBits]int32 // where each hash of four bytes last was
	done := 0
	for at := 1; at+minMatch <= len(plain); {
		word := binary.LittleEndian.Uint32(plain[at:])
		slot := &seen[word*0x9e3779b1>>(32-tableBits)]
		earlier := int(*slot)
		*slot = int32(at)
		if at-earlier > farLimit || binary.LittleEndian.Uint32(plain[earlier:]) != word {
			at += 1 + (at-done)>>5 // hurry through what does not compress
			continue
		}
		for at > done && earlier > 0 && plain[at-1] == plain[earlier-1] {
			at, earlier = at-1, earlier-1
		}
		length := commonPrefix(plain[at:], plain[earlier:])
		out = appendMatch(appendLiterals(out, plain[done:at], done == 0), length, at-earlier)
		at += length
		done = at
	}
	return append(appendLiterals(out, plain[done:], done == 0), 0x11, 0, 0)
}

// commonPrefix takes the shorter slice first.
func commonPrefix(a, b []byte) (n int) {
	for ; n+8 <= len(a); n += 8 {
		if differ := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:]); differ != 0 {
			return n + bits.TrailingZeros64(differ)/8
		}
	}
	for n < len(a) && a[n] == b[n] {
		n++
	}
	return n
}

func appendLiterals(out, literals []byte, first bool) []byte {
	switch n := len(literals); {
	case n == 0:
	case first && n <= 238:
		out = append(out, byte(17+n))
	case n <= 3:
		out[len(out)-2] |= byte(n)
	default:
		out = appendLength(out, 0, 15, n-3)
	}
	return append(out, literals...)
}

func appendMatch(out []byte, length, distance int) []byte {
	switch {
	case length <= 8 && distance <= nearLimit:
		return append(out, byte((length-1)<<5|(distance-1)&7<<2), byte((distance-1)>>3))
	case distance <= middleLimit:
		out, distance = appendLength(out, 0x20, 31, length-2), distance-1
	default:
		distance -= middleLimit
		out = appendLength(out, byte(0x10|distance>>14<<3), 7, length-2)
	}
	return binary.LittleEndian.AppendUint16(out, uint16(distance<<2))
}

func appendLength(out []byte, code byte, largest, n int) []byte {
	if n <= largest {
		return append(out, code|byte(n))
	}
	out = append(out, code)
	for n -= largest; n > 255; n -= 255 {
		out = append(out, 0)
	}
	return append(out, byte(n))
}
