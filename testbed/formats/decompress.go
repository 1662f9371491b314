package formats

import (
	"bytes"
	"compress/bzip2"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"hash/adler32"
	"io"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"
)

var decompressors = map[string]func(cursor) []byte{
	".gz":      streams(func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }),
	".deflate": streams(func(r io.Reader) (io.Reader, error) { return zlib.NewReader(r) }),
	".bz2":     streams(func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }),
	".zst":     streams(func(r io.Reader) (io.Reader, error) { return zstd.NewReader(r, zstd.WithDecoderConcurrency(1)) }),
	"flate":    streams(func(r io.Reader) (io.Reader, error) { return flate.NewReader(r), nil }),
	"xz":       streams(func(r io.Reader) (io.Reader, error) { return xz.NewReader(r) }),

	".snappy":      blocks(unsnappy),
	".lz4":         blocks(unlz4),
	".lzo_deflate": blocks(func(block []byte, _ int) []byte { return UnLZO(block) }),
	".lzo":         unlzop,
}

func streams(open func(io.Reader) (io.Reader, error)) func(cursor) []byte {
	return func(data cursor) (plain []byte) {
		for in := bytes.NewReader(data); in.Len() > 0; {
			stream, err := open(in)
			must(nil, err)
			plain = append(plain, must(io.ReadAll(stream))...)
		}
		return plain
	}
}

func blocks(decompress func(block []byte, size int) []byte) func(cursor) []byte {
	return func(c cursor) (plain []byte) {
		for len(c) > 0 {
			size := c.int32()
			block := decompress(c.take(c.int32()), size)
			expect(size > 0 && len(block) == size, "block size")
			plain = append(plain, block...)
		}
		return plain
	}
}

func unsnappy(block []byte, _ int) []byte { return must(snappy.DecodeStrict(nil, block)) }

func unlz4(block []byte, size int) []byte {
	plain := make([]byte, size)
	n, err := lz4.UncompressBlock(block, plain)
	return must(plain[:n], err)
}

func unlzop(c cursor) (plain []byte) {
	expect(string(c.take(9)) == "\x89LZO\x00\r\n\x1a\n", "magic")
	expect(adler32.Checksum(c.take(25)) == uint32(c.int32()), "header")
	for size := c.int32(); size > 0; size = c.int32() {
		stored, checksum := c.int32(), c.int32()
		block := c.take(stored)
		if stored < size {
			block = UnLZO(block)
		}
		expect(len(block) == size && adler32.Checksum(block) == uint32(checksum), "block")
		plain = append(plain, block...)
	}
	expect(len(c) == 0, "end")
	return plain
}

// UnLZO decompresses an LZO1X block that has no matches of the two-byte kind. It panics on any other.
func UnLZO(block []byte) (plain []byte) {
	c := cursor(block)
	count := func(code, largest int) (n int) {
		if code&largest != 0 {
			return code & largest
		}
		for ; c[0] == 0; c.take(1) {
			n += 255
		}
		return n + largest + c.byte()
	}
	literals := 0
	if c[0] > 17 {
		literals = c.byte() - 17
	}
	for {
		plain = append(plain, c.take(literals)...)
		var length, distance int
		switch code := c.byte(); {
		case code < 16:
			expect(literals == 0, "instruction after literals")
			literals = 3 + count(code, 15)
			continue
		case code >= 64:
			length, distance, literals = 1+code>>5, 1+code>>2&7+c.byte()<<3, code&3
		case code >= 32:
			length = 2 + count(code, 31)
			operand := c.byte() | c.byte()<<8
			distance, literals = 1+operand>>2, operand&3
		default:
			length = 2 + count(code, 7)
			operand := c.byte() | c.byte()<<8
			if distance, literals = 16384+code&8<<11+operand>>2, operand&3; distance == 16384 {
				expect(len(c) == 0, "end")
				return plain
			}
		}
		for range length {
			plain = append(plain, plain[len(plain)-distance])
		}
	}
}
