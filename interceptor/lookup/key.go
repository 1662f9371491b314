package lookup

import (
	"bytes"
	"math/big"
	"strconv"

	"millrace/event"
)

// Keys come from events, so this is what bounds the cache and a query in bytes.
const maxKeyLength = 1024

// keyOf returns the text by which a JSON value is matched: a string's content, or
// a number in its shortest spelling, so that "11", 11 and 11.0 are one key.
// Null, an object and an array are no key.
func keyOf(value []byte) (key []byte, ok bool) {
	switch {
	case event.IsNull(value) || value[0] == '{' || value[0] == '[':
		return nil, false
	case value[0] == '"' || value[0] > '9' || len(value) > maxKeyLength || !bytes.ContainsAny(value, ".eE"):
		return event.Text(value), true
	}
	if at := bytes.IndexAny(value, "eE"); at >= 0 {
		if _, err := strconv.ParseInt(string(value[at+1:]), 10, 8); err != nil {
			return value, true // too long to write out
		}
	}
	number, _ := new(big.Rat).SetString(string(value))
	decimals, _ := number.FloatPrec()
	return []byte(number.FloatString(decimals)), true
}
