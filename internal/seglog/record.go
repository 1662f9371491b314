package seglog

import (
	"encoding/binary"
	"hash/crc32"

	"millrace/event"
)

const (
	mark       = "\xF5MR\x01"
	headerSize = 12
	timeSize   = 8
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// appendRecord encodes e for the given place in the log.
func appendRecord(out []byte, at int64, b *event.Batch, e *event.Event) []byte {
	start := len(out)
	out = append(out, mark+"\x00\x00\x00\x00\x00\x00\x00\x00"...)
	out = binary.BigEndian.AppendUint64(out, uint64(e.Time))
	for name, value := range b.Headers(e) {
		out = append(binary.AppendUvarint(out, uint64(len(name))+1), name...)
		out = append(binary.AppendUvarint(out, uint64(len(value))), value...)
	}
	out = append(append(out, 0), b.Body(e)...)
	payload := out[start+headerSize:]
	binary.BigEndian.PutUint32(out[start+4:], uint32(len(payload)))
	binary.BigEndian.PutUint32(out[start+8:], crc32.Update(uint32(at), castagnoli, payload))
	return out
}

// claimedSize is the size of the record that data starts with, by its header alone; 0 if it has none.
func claimedSize(data []byte) int {
	if len(data) < headerSize || string(data[:len(mark)]) != mark {
		return 0
	}
	return headerSize + int(binary.BigEndian.Uint32(data[4:]))
}

// decoder turns records into events.
type decoder struct {
	names map[string]string // so that a header's name is allocated once
}

// decode adds the record at b.Data[start:] to b and returns its size, or 0 if it is not whole and sound.
func (d *decoder) decode(b *event.Batch, start int, at, offset int64) int {
	data := b.Data[start:]
	size := claimedSize(data)
	if size <= headerSize+timeSize || size > len(data) ||
		binary.BigEndian.Uint32(data[8:]) != crc32.Update(uint32(at), castagnoli, data[headerSize:size]) {
		return 0
	}
	headers := data[headerSize+timeSize : size]
	body, ok := eachHeader(headers, func(_, _ []byte) {})
	if !ok {
		return 0
	}
	e := b.Add(start+size-len(body), start+size, offset)
	eachHeader(headers, func(name, value []byte) { b.SetHeader(e, d.intern(name), value) })
	e.Time = int64(binary.BigEndian.Uint64(data[headerSize:]))
	return size
}

func eachHeader(data []byte, use func(name, value []byte)) (body []byte, ok bool) {
	for len(data) > 0 && data[0] != 0 {
		var pair [2][]byte
		for i, bias := range [...]uint64{1, 0} {
			n, width := binary.Uvarint(data)
			if n -= bias; width <= 0 || n > uint64(len(data)-width) {
				return nil, false
			}
			pair[i], data = data[width:][:n], data[width:][n:]
		}
		use(pair[0], pair[1])
	}
	if len(data) == 0 {
		return nil, false
	}
	return data[1:], true
}

func (d *decoder) intern(name []byte) string {
	known, ok := d.names[string(name)]
	if !ok {
		if d.names == nil || len(d.names) > 1000 {
			d.names = map[string]string{}
		}
		known = string(name)
		d.names[known] = known
	}
	return known
}
