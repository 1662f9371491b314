package formats

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"strings"
)

// Bodies returns the events' bodies in a file, or for text its lines. It goes by the name's extension, as Hadoop does.
func Bodies(name string, data []byte) (bodies [][]byte, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("%s: %v", name, fault)
		}
	}()
	if bytes.HasPrefix(data, []byte("SEQ\x06")) {
		return sequenceValues(data[4:]), nil
	}
	if decompress := decompressors[filepath.Ext(name)]; decompress != nil {
		data = decompress(data)
	}
	if bytes.HasPrefix(data, []byte("Obj\x01")) {
		return avroBodies(data[4:]), nil
	}
	lines, whole := bytes.CutSuffix(data, []byte("\n"))
	expect(whole, "last line")
	return bytes.Split(lines, []byte("\n")), nil
}

var extensions = map[string]string{
	"GzipCodec": ".gz", "DefaultCodec": ".deflate", "DeflateCodec": ".deflate", "BZip2Codec": ".bz2",
	"SnappyCodec": ".snappy", "Lz4Codec": ".lz4", "ZStandardCodec": ".zst", "LzoCodec": ".lzo_deflate",
}

func sequenceValues(c cursor) (values [][]byte) {
	expect(string(c.take(c.vint())) == "org.apache.hadoop.io.LongWritable", "key class")
	valueSize := (*cursor).int32
	if strings.HasSuffix(string(c.take(c.vint())), ".Text") {
		valueSize = (*cursor).vint
	}
	add := func(value cursor) {
		expect(valueSize(&value) == len(value), "value size")
		values = append(values, value)
	}
	var decompress func(cursor) []byte
	if string(c.take(2)) == "\x01\x01" {
		decompress = decompressors[extensions[filepath.Ext(string(c.take(c.vint())))[1:]]]
	}
	expect(c.int32() == 0, "metadata")
	for marker := c.take(16); len(c) > 0; {
		if size := c.int32(); size >= 0 {
			expect(decompress == nil && c.int32() == 8, "record")
			add(c.take(size)[8:])
			continue
		}
		if expect(bytes.Equal(c.take(16), marker), "sync marker"); decompress == nil {
			continue
		}
		count := c.vint()
		var columns [4]cursor
		for i := range columns {
			columns[i] = decompress(c.take(c.vint()))
		}
		expect(len(columns[0]) == count && len(columns[1]) == 8*count, "keys")
		for range count {
			add(columns[3].take(columns[2].vint()))
		}
	}
	return values
}

func (c *cursor) avroMap() map[string]string {
	entries := map[string]string{}
	for count := c.long(); count > 0; count = c.long() {
		for range count {
			name := string(c.take(c.long()))
			entries[name] = string(c.take(c.long()))
		}
	}
	return entries
}

// avroBodies reads Flume's events, or whole values of LineSchema.
func avroBodies(c cursor) (bodies [][]byte) {
	meta, marker := c.avroMap(), c.take(16)
	for len(c) > 0 {
		count := c.long()
		block := cursor(avroBlock(meta["avro.codec"], c.take(c.long())))
		for range count {
			if before := block; meta["avro.schema"] == LineSchema {
				block.take(block.long())
				bodies = append(bodies, before[:len(before)-len(block)])
			} else {
				block.avroMap()
				bodies = append(bodies, block.take(block.long()))
			}
		}
		expect(len(block) == 0 && bytes.Equal(c.take(16), marker), "end of a block")
	}
	return bodies
}

func avroBlock(codec string, data cursor) []byte {
	switch codec {
	case "null":
		return data
	case "snappy":
		plain := unsnappy(data.take(len(data)-4), 0)
		expect(crc32.ChecksumIEEE(plain) == binary.BigEndian.Uint32(data), "checksum")
		return plain
	}
	return decompressors[map[string]string{"deflate": "flate", "bzip2": ".bz2", "xz": "xz", "zstandard": ".zst"}[codec]](data)
}
