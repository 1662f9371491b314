package eventtime

import (
	"strconv"

	"millrace/event"
)

// unit is the power of ten that turns a number into milliseconds.
type unit int

const auto unit = 1

var units = map[string]unit{"auto": auto, "s": 3, "ms": 0, "us": -3, "ns": -6}

// parseNumber turns a decimal number into milliseconds, rounding down. It works
// on the digits, since a float64 would round 23:59:59.9999999 into the next day.
func parseNumber(text []byte, u unit) (ms int64, ok bool) {
	whole, rest := leadingDigits(text)
	if len(whole) == 0 {
		return 0, false
	}
	var fraction []byte
	if len(rest) > 0 && rest[0] == '.' {
		fraction, rest = leadingDigits(rest[1:])
	}
	for len(whole) > 0 && whole[0] == '0' {
		whole = whole[1:]
	}
	length := len(whole) // of the number's whole part
	if len(rest) > 0 {
		exponent, err := strconv.ParseInt(string(rest[1:min(len(rest), 8)]), 10, 8)
		if rest[0]|0x20 != 'e' || len(rest) > 8 || err != nil {
			return 0, false
		}
		length += int(exponent)
	}
	if u == auto {
		u = unit(event.TimeUnit(length))
	}
	if length += int(u); length > 18 {
		return 0, false
	}
	for i := range length {
		ms *= 10
		if i < len(whole) {
			ms += int64(whole[i] - '0')
		} else if i-len(whole) < len(fraction) {
			ms += int64(fraction[i-len(whole)] - '0')
		}
	}
	return ms, true
}

func leadingDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return text[:n], text[n:]
}
