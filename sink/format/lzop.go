package format

import (
	"encoding/binary"
	"hash/adler32"
	"slices"

	"millrace/internal/lzo1x"
)

// lzopEnd is a block of no length.
var lzopEnd = []byte{0, 0, 0, 0}

func lzopHeader() []byte {
	fields := []byte{
		0x10, 0x10, 0x20, 0x60, 0x09, 0x40, // versions: of lzop, of its library, and the oldest that can read this
		1, 5, // the method LZO1X-1, and its level
		0, 0, 0, 1, // flags: each block has the Adler-32 of its plain bytes
		0, 0, 0x81, 0xa4, // the mode of a regular file, rw-r--r--
		0, 0, 0, 0, 0, 0, 0, 0, // no time
		0, // no name
	}
	return binary.BigEndian.AppendUint32(append([]byte("\x89LZO\x00\r\n\x1a\n"), fields...), adler32.Checksum(fields))
}

// appendLzopBlocks puts before each block its plain length, its stored length and its checksum.
func appendLzopBlocks(out, plain []byte) []byte {
	for block := range slices.Chunk(plain, lzoBlockSize) {
		start := len(out) + 12
		out = lzo1x.Append(append(out, make([]byte, 12)...), block)
		if len(out)-start >= len(block) { // equal lengths mean that it is stored as it is
			out = append(out[:start], block...)
		}
		binary.BigEndian.PutUint32(out[start-12:], uint32(len(block)))
		binary.BigEndian.PutUint32(out[start-8:], uint32(len(out)-start))
		binary.BigEndian.PutUint32(out[start-4:], adler32.Checksum(block))
	}
	return out
}
