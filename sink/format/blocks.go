package format

import (
	"encoding/binary"
	"slices"

	"github.com/klauspost/compress/snappy"
	"github.com/pierrec/lz4/v4"
)

// Hadoop reads a block into a fixed buffer, which must also hold one that has grown by being compressed.
const (
	blockSize    = 128 << 10 // for a buffer of 256 KiB
	lzoBlockSize = 56 << 10  // for one of 64 KiB
)

// inBlocks is Hadoop's framing for codecs that have none: each block follows its plain and its compressed length.
func inBlocks(compress compressor, size int) compressor {
	return func(out, plain []byte) []byte {
		for block := range slices.Chunk(plain, size) {
			out = appendSized(binary.BigEndian.AppendUint32(out, uint32(len(block))), block, compress)
		}
		return out
	}
}

// appendSized appends the compressed form of plain after its length in four bytes.
func appendSized(out, plain []byte, compress compressor) []byte {
	start := len(out)
	out = compress(append(out, 0, 0, 0, 0), plain)
	binary.BigEndian.PutUint32(out[start:], uint32(len(out)-start-4))
	return out
}

func appendSnappy(out, plain []byte) []byte {
	out = slices.Grow(out, snappy.MaxEncodedLen(len(plain)))
	return out[:len(out)+len(snappy.Encode(out[len(out):cap(out)], plain))]
}

func appendLZ4(out, plain []byte) []byte {
	out = slices.Grow(out, lz4.CompressBlockBound(len(plain)))
	n, err := lz4.CompressBlock(plain, out[len(out):cap(out)], nil)
	mustWork(err)
	return out[:len(out)+n]
}
