package parquet

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
)

// number is a JSON number, exactly: its digits times ten to the exponent.
type number struct {
	negative bool
	// The digits before and after the point, without zeros at either end. Zero has none.
	head, tail []byte
	exponent   int
}

func leadingDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return text[:n], text[n:]
}

// parseNumber takes only JSON's form, so "007" is not a number: as one it would lose its zeros.
func parseNumber(text []byte) (n number, ok bool) {
	if n.negative = len(text) > 0 && text[0] == '-'; n.negative {
		text = text[1:]
	}
	if n.head, text = leadingDigits(text); len(n.head) == 0 || len(n.head) > 1 && n.head[0] == '0' {
		return n, false
	}
	if len(text) > 0 && text[0] == '.' {
		if n.tail, text = leadingDigits(text[1:]); len(n.tail) == 0 {
			return n, false
		}
	}
	if len(text) > 0 {
		exponent, err := strconv.ParseInt(string(text[1:]), 10, 24)
		if n.exponent = int(exponent); text[0]|0x20 != 'e' || err != nil {
			return n, false
		}
	}
	if n.tail = trimZeros(n.tail); len(n.tail) == 0 {
		head := trimZeros(n.head)
		n.head, n.exponent = head, n.exponent+len(n.head)-len(head)
	} else if n.exponent -= len(n.tail); n.head[0] == '0' {
		n.head, n.tail = nil, bytes.TrimLeft(n.tail, "0")
	}
	if n.digits() == 0 {
		n.exponent = 0
	}
	return n, true
}

func trimZeros(digits []byte) []byte {
	for len(digits) > 0 && digits[len(digits)-1] == '0' {
		digits = digits[:len(digits)-1]
	}
	return digits
}

func (n *number) digits() int { return len(n.head) + len(n.tail) }

// magnitude is the count of digits before the point, once the number is written out.
func (n *number) magnitude() int { return n.digits() + n.exponent }

// scaled returns the number times ten to the scale, in 128 bits, if that is whole and has at most precision digits.
func (n *number) scaled(precision, scale int) (high, low uint64, err error) {
	switch {
	case n.digits() == 0:
		return 0, 0, nil
	case n.exponent+scale < 0:
		return 0, 0, errRounded
	case n.magnitude()+scale > precision:
		return 0, 0, errRange
	}
	for i := range n.magnitude() + scale {
		var digit, carry uint64
		if i < len(n.head) {
			digit = uint64(n.head[i] - '0')
		} else if i < n.digits() {
			digit = uint64(n.tail[i-len(n.head)] - '0')
		}
		over, product := bits.Mul64(low, 10)
		low, carry = bits.Add64(product, digit, 0)
		high = high*10 + over + carry
	}
	if n.negative {
		var borrow uint64
		low, borrow = bits.Sub64(0, low, 0)
		high = -high - borrow
	}
	return high, low, nil
}

// whole is scaled for a signed number of the given width.
func (n *number) whole(width, scale int) (int64, error) {
	high, low, err := n.scaled(maxPrecision, scale)
	value := int64(low)
	if err == nil && (int64(high) != value>>63 || value>>(width-1) != value>>63) {
		err = errRange
	}
	return value, err
}

func (n *number) appendDecimal(out []byte, t Type) ([]byte, error) {
	high, low, err := n.scaled(t.precision, t.scale)
	var wide [16]byte
	binary.BigEndian.PutUint64(wide[:], high)
	binary.BigEndian.PutUint64(wide[8:], low)
	return append(out, wide[len(wide)-decimalBytes(t.precision):]...), err
}

// float returns the nearest value of the given width, if that prints as the same number again.
// Binary cannot hold 0.1 exactly either, but nobody who reads it back can tell.
func (n *number) float(text []byte, width int) (float64, error) {
	value, err := strconv.ParseFloat(string(text), width)
	if err != nil || math.IsInf(value, 0) {
		return 0, errRange
	}
	safeDigits := 15
	if width == 32 {
		safeDigits = 6
	}
	if n.digits() <= safeDigits && n.magnitude() > -30 {
		return value, nil
	}
	// In its shortest form, or with as many digits as the writer gave.
	for _, precision := range []int{-1, n.digits() - 1} {
		var buffer [40]byte
		if printed, _ := parseNumber(strconv.AppendFloat(buffer[:0], value, 'e', precision, width)); n.exponent == printed.exponent &&
			string(n.head)+string(n.tail) == string(printed.head)+string(printed.tail) {
			return value, nil
		}
	}
	return 0, errRounded
}
