package parquet

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"
)

const frameHead = 8

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	errDamaged = errors.New("the staged rows are damaged")
)

func appendFrame(out, run []byte, _ int) []byte {
	start := len(out)
	out = slices.Grow(out, frameHead+s2.MaxEncodedLen(len(run)))
	block := s2.EncodeSnappy(out[start+frameHead:cap(out)], run)
	out = little.AppendUint32(little.AppendUint32(out, uint32(len(block))), crc32.Checksum(block, castagnoli))
	return out[:len(out)+len(block)]
}

type frameReader struct {
	in    io.Reader
	block bytes.Buffer // grows with what is read, not with what a damaged length claims
	run   []byte
}

// next returns a run that is valid until the next call, or io.EOF.
func (r *frameReader) next() (run []byte, err error) {
	var head [frameHead]byte
	if _, err := io.ReadFull(r.in, head[:]); err != nil {
		return nil, err
	}
	r.block.Reset()
	length := int64(little.Uint32(head[:]))
	if n, err := r.block.ReadFrom(io.LimitReader(r.in, length)); err != nil {
		return nil, err
	} else if n < length || crc32.Checksum(r.block.Bytes(), castagnoli) != little.Uint32(head[4:]) {
		return nil, errDamaged
	}
	r.run, err = s2.Decode(r.run[:cap(r.run)], r.block.Bytes())
	return r.run, err
}
