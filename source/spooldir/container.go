package spooldir

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/hamba/avro/v2"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"

	"millrace/internal/avrobin"
)

const (
	containerMagic = "Obj\x01"
	syncSize       = 16
	largestHeader  = 1 << 20
	largestBlock   = 128 << 20
)

// container is the header of an Avro file. The blocks are read here, and not by
// a library, because a position has to name one and its datums stay as they are.
type container struct {
	meta   map[string][]byte
	sync   []byte
	size   int64
	schema avro.Schema
}

// errDamaged is wrapped by errors that lie in a file's bytes, and so would only come again.
var errDamaged = errors.New("not a valid Avro file")

func readContainer(f *file) (*container, error) {
	data, err := f.bytes(0, largestHeader)
	if err != nil {
		return nil, err
	}
	c, r := &container{meta: map[string][]byte{}}, avrobin.Reader{Rest: data}
	if string(r.Fixed(int64(len(containerMagic)))) != containerMagic {
		return nil, errDamaged
	}
	for range r.Items() {
		key := string(r.Bytes())
		c.meta[key] = r.Bytes()
	}
	c.sync = r.Fixed(syncSize)
	if c.size, err = int64(len(data)-len(r.Rest)), r.Err; err == nil {
		c.schema, err = avro.ParseBytesWithCache(c.meta["avro.schema"], "", new(avro.SchemaCache))
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %.300w", errDamaged, err)
	}
	return c, nil
}

// block returns the datums of the block at offset, and the offset after it.
func (c *container) block(f *file, offset int64) (count int64, datums []byte, next int64, err error) {
	head, err := f.bytes(offset, 2*binary.MaxVarintLen64)
	if err != nil {
		return 0, nil, 0, err
	}
	r := avrobin.Reader{Rest: head}
	count, size := r.Long(), r.Long()
	if r.Err != nil || count < 0 || size < 0 || size > largestBlock {
		return 0, nil, 0, fmt.Errorf("%w: a block has no valid size up to %d", errDamaged, largestBlock)
	}
	offset += int64(len(head) - len(r.Rest))
	data, err := f.bytes(offset, size+syncSize)
	if err != nil {
		return 0, nil, 0, err
	}
	data, whole := bytes.CutSuffix(data, c.sync)
	if !whole || int64(len(data)) != size {
		return 0, nil, 0, fmt.Errorf("%w: a block is cut short", errDamaged)
	}
	if datums, err = inflate(string(c.meta["avro.codec"]), data); err != nil {
		return 0, nil, 0, fmt.Errorf("%w: %w", errDamaged, err)
	}
	return count, datums, offset + size + syncSize, nil
}

var errBlockSize = fmt.Errorf("a block has more than %d bytes", largestBlock)

func inflate(codec string, data []byte) ([]byte, error) {
	var in io.Reader = bytes.NewReader(data)
	switch codec {
	case "", "null":
		return data, nil
	case "snappy":
		return unsnap(data)
	case "deflate":
		in = flate.NewReader(in)
	case "bzip2":
		in = bzip2.NewReader(in)
	case "zstandard":
		decoder, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(largestBlock))
		if err != nil {
			return nil, err
		}
		defer decoder.Close()
		in = decoder
	default:
		return nil, fmt.Errorf("cannot read the codec %.40q; write the file with deflate, snappy, bzip2 or zstandard", codec)
	}
	datums, err := io.ReadAll(io.LimitReader(in, largestBlock+1))
	if len(datums) > largestBlock {
		return nil, errBlockSize
	}
	return datums, err
}

func unsnap(data []byte) ([]byte, error) {
	end := max(0, len(data)-crc32.Size)
	if size, _ := snappy.DecodedLen(data[:end]); size > largestBlock {
		return nil, errBlockSize
	}
	datums, err := snappy.Decode(nil, data[:end])
	if err == nil && crc32.ChecksumIEEE(datums) != binary.BigEndian.Uint32(data[end:]) {
		return nil, errors.New("a block's checksum is wrong")
	}
	return datums, err
}
