package ledger

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"millrace/event"
)

const (
	magic      = "millrace ledger "
	version    = "1\n"
	headerSize = 12
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func appendRecord(out []byte, updates []Update) []byte {
	start := len(out)
	out = append(out, make([]byte, headerSize)...)
	for _, u := range updates {
		for _, c := range u.Changes {
			out = append(binary.AppendUvarint(out, uint64(len(u.Space))), u.Space...)
			out = append(binary.AppendUvarint(out, uint64(len(c.Key))), c.Key...)
			if c.Value == nil {
				out = append(out, 0)
			} else {
				out = append(binary.AppendUvarint(out, uint64(len(c.Value))+1), c.Value...)
			}
		}
	}
	header, payload := out[start:], out[start+headerSize:]
	binary.BigEndian.PutUint32(header, uint32(len(payload)))
	binary.BigEndian.PutUint32(header[4:], crc32.Checksum(header[:4], castagnoli))
	binary.BigEndian.PutUint32(header[8:], crc32.Checksum(payload, castagnoli))
	return out
}

// payloadAt returns the payload of the record that data starts with, if that is intact.
func payloadAt(data []byte) ([]byte, bool) {
	if len(data) < headerSize {
		return nil, false
	}
	length := int(binary.BigEndian.Uint32(data))
	if length > len(data)-headerSize || binary.BigEndian.Uint32(data[4:]) != crc32.Checksum(data[:4], castagnoli) {
		return nil, false
	}
	payload := data[headerSize:][:length]
	return payload, binary.BigEndian.Uint32(data[8:]) == crc32.Checksum(payload, castagnoli)
}

// ErrDamaged marks a ledger that cannot be trusted.
var ErrDamaged = errors.New("damaged")

// decode replays a ledger file. It reports whether the last record was torn.
func decode(data []byte) (spaces Spaces, torn bool, err error) {
	rest, ok := bytes.CutPrefix(data, []byte(magic))
	if !ok {
		return nil, false, fmt.Errorf("%w: it does not start like a ledger", ErrDamaged)
	}
	if rest, ok = bytes.CutPrefix(rest, []byte(version)); !ok {
		return nil, false, errors.New("its format is not known to this version of millrace; run the version that wrote it, or a later one")
	}
	spaces = Spaces{}
	for first := true; first || len(rest) > 0; first = false {
		payload, intact := payloadAt(rest)
		if !intact && !first && !holdsRecord(rest) {
			return spaces, true, nil
		}
		if !intact || !spaces.replay(payload) {
			return nil, false, fmt.Errorf("%w at byte %d", ErrDamaged, len(data)-len(rest))
		}
		rest = rest[headerSize+len(payload):]
	}
	return spaces, false, nil
}

func holdsRecord(data []byte) bool {
	for i := range data {
		if _, ok := payloadAt(data[i:]); ok {
			return true
		}
	}
	return false
}

func (s Spaces) replay(payload []byte) (ok bool) {
	ok = true
	field := func(bias uint64) []byte {
		n, width := binary.Uvarint(payload)
		if width <= 0 || n > uint64(len(payload)-width)+bias {
			ok = false
			return nil
		}
		if payload = payload[width:]; n < bias {
			return nil
		}
		value := bytes.Clone(payload[:n-bias])
		payload = payload[n-bias:]
		return value
	}
	for ok && len(payload) > 0 {
		space, key, value := field(0), field(0), field(1)
		s.apply(string(space), event.Change{Key: string(key), Value: value})
	}
	return ok
}
