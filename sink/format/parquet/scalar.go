package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"millrace/event"
)

// Why a value does not fit its column.
var (
	errType    = errors.New("is of another type")
	errRange   = errors.New("is out of range")
	errRounded = errors.New("would be rounded")
	errText    = errors.New("is not valid Unicode")
	errSkipped = errors.New("is a time that the clocks skipped")
	errTwice   = errors.New("has a key twice")
)

// scalars turns text into Parquet's plain encoding.
type scalars struct {
	zone  *time.Location // of a time that names none
	int96 bool
}

var little = binary.LittleEndian

// mangled reports whether event.Text, in taking text from source, replaced half a surrogate pair.
func mangled(text, source []byte) bool {
	replacement := []byte(string(utf8.RuneError))
	found := bytes.Count(text, replacement)
	return found > 0 && found > bytes.Count(source, replacement)+bytes.Count(bytes.ToLower(source), []byte(`\ufffd`))
}

// append takes a JSON string's content, any other JSON value as it is written, or a header.
func (s scalars) append(out []byte, t *Type, text []byte) ([]byte, error) {
	switch t.kind {
	case kindString:
		if !utf8.Valid(text) {
			return out, errText
		}
		return append(out, text...), nil
	case kindBinary:
		return append(out, text...), nil
	case kindBoolean:
		switch string(text) {
		case "true":
			return append(out, 1), nil
		case "false":
			return append(out, 0), nil
		}
		return out, errType
	case kindDate:
		day, err := time.Parse(time.DateOnly, string(text))
		if err != nil {
			return out, errType
		}
		return little.AppendUint32(out, uint32(day.Unix()/secondsPerDay)), nil
	case kindTimestamp:
		micros, err := s.parseTime(text)
		return s.appendTime(out, micros), err
	}

	n, ok := parseNumber(text)
	if !ok {
		return out, errType
	}
	switch t.kind {
	case kindDecimal:
		return n.appendDecimal(out, *t)
	case kindFloat:
		value, err := n.float(text, 32)
		return little.AppendUint32(out, math.Float32bits(float32(value))), err
	case kindDouble:
		value, err := n.float(text, 64)
		return little.AppendUint64(out, math.Float64bits(value)), err
	}
	value, err := n.whole(t.kind.bits(), 0)
	if t.kind == kindBigint {
		return little.AppendUint64(out, uint64(value)), err
	}
	return little.AppendUint32(out, uint32(value)), err
}

const (
	secondsPerDay = 24 * 60 * 60
	julianEpoch   = 2_440_588 // the Julian day of 1970-01-01

	// Hive's years, 1 to 9999, in seconds since 1970.
	firstSecond, lastSecond = -62_135_596_800, 253_402_300_799
)

func inYears(seconds int64) error {
	if seconds < firstSecond || seconds > lastSecond {
		return errRange
	}
	return nil
}

// parseTime returns microseconds since 1970.
func (s scalars) parseTime(text []byte) (int64, error) {
	if n, ok := parseNumber(text); ok {
		micros, err := n.whole(64, 3+event.TimeUnit(n.magnitude()))
		if err == nil {
			err = inYears(micros / 1e6)
		}
		return micros, err
	}
	const wallClock = "2006-01-02T15:04:05"
	written := strings.Replace(string(text), " ", "T", 1)
	t, err := time.Parse(time.RFC3339, written)
	if err != nil {
		if t, err = time.ParseInLocation(wallClock, written, s.zone); err != nil {
			return 0, errType
		} else if !strings.HasPrefix(written, t.Format(wallClock)) {
			return 0, errSkipped
		}
	}
	if point := bytes.IndexAny(text, ".,"); point >= 0 {
		if fraction, _ := leadingDigits(text[point+1:]); len(trimZeros(fraction)) > 6 {
			return 0, errRounded
		}
	}
	return t.UnixMicro(), inYears(t.Unix())
}

func (s scalars) appendTime(out []byte, micros int64) []byte {
	if !s.int96 {
		return little.AppendUint64(out, uint64(micros))
	}
	const perDay = secondsPerDay * 1_000_000
	julian := micros + julianEpoch*perDay
	return little.AppendUint32(little.AppendUint64(out, uint64(julian%perDay*1000)), uint32(julian/perDay))
}
