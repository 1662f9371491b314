package event

import (
	"encoding/binary"
	"math/bits"
)

// MaxJSONDepth is the deepest nesting of objects and arrays that a body may have.
const MaxJSONDepth = 1000

// A wider object is searched with gjson, so that the index stays small.
const maxMembers = 64

// shape is what a scan learnt about a body.
type shape uint8

const (
	unscanned shape = iota
	malformed
	tooDeep
	valid   // one JSON value
	indexed // an object, all of whose members are listed
)

// member is a top-level key, without its quotes, and its value.
type member struct{ key, value span }

// index is the top level of a body. Gathered here, it stays out of the registers that scan needs.
type index struct {
	members []member
	first   int // of this body's
	current member
	shape   shape
}

func (x *index) endMember(at int) {
	x.current.value.end = uint32(at)
	if x.members = append(x.members, x.current); len(x.members)-x.first > maxMembers {
		x.shape = valid
	}
}

// scan checks in one pass, without recursion, that s is one JSON value, and
// appends the members of a top-level object. Like gjson and encoding/json, it
// does not require strings to be UTF-8.
func scan(s []byte, members []member) (shape, []member) {
	var (
		isObject [MaxJSONDepth/64 + 1]uint64 // a bit for each open container
		closer   byte                        // of the innermost one
		depth, i int
		top      = index{members: members, first: len(members), shape: valid}
	)

value:
	if i = skipSpace(s, i); i >= len(s) {
		return malformed, top.members
	}
	if depth == 1 {
		top.current.value.start = uint32(i)
	}
	switch c := s[i]; c {
	case '"':
		if i = skipPlain(s, i+1); uint(i) < uint(len(s)) && s[i] == '"' {
			i++
			goto afterValue
		}
		i, _ = skipString(s, i)
	case '{', '[':
		if depth++; depth > MaxJSONDepth {
			return tooDeep, top.members
		}
		closer = c + 2 // '}' and ']' come two after their openers
		isObject[depth>>6] = isObject[depth>>6]&^(1<<(depth&63)) | uint64(c>>5&1)<<(depth&63)
		if depth == 1 && c == '{' {
			top.shape = indexed
		}
		if i = skipSpace(s, i+1); i < len(s) && s[i] == closer {
			goto closed
		}
		if c == '[' {
			goto value
		}
		goto key
	case 't':
		i = skipWord(s, i, "true")
	case 'f':
		i = skipWord(s, i, "false")
	case 'n':
		i = skipWord(s, i, "null")
	default:
		i = skipNumber(s, i)
	}
	if i < 0 {
		return malformed, top.members
	}

afterValue:
	if depth == 1 && top.shape == indexed {
		top.endMember(i)
	}
	i = skipSpace(s, i)
	switch {
	case depth == 0 && i == len(s):
		return top.shape, top.members
	case depth == 0 || i >= len(s):
		return malformed, top.members
	case s[i] == closer:
		goto closed
	case s[i] != ',':
		return malformed, top.members
	}
	if i++; closer == ']' {
		goto value
	}

key:
	if i = skipSpace(s, i); i < len(s) && s[i] == '"' {
		end, escaped := skipPlain(s, i+1), false
		if uint(end) < uint(len(s)) && s[end] == '"' {
			end++
		} else if end, escaped = skipString(s, end); end < 0 {
			return malformed, top.members
		}
		if depth == 1 {
			top.current.key = span{uint32(i + 1), uint32(end - 1)}
			if escaped {
				top.shape = valid
			}
		}
		if i = skipSpace(s, end); i < len(s) && s[i] == ':' {
			i++
			goto value
		}
	}
	return malformed, top.members

closed:
	i++
	depth--
	closer = ']' | byte(isObject[depth>>6]>>(depth&63)&1)<<5
	goto afterValue
}

func skipSpace(s []byte, i int) int {
	for uint(i) < uint(len(s)) && s[i] <= ' ' && (s[i] == ' ' || s[i] == '\t' || s[i] == '\n' || s[i] == '\r') {
		i++
	}
	return i
}

// skipPlain goes eight bytes at a time to a quote, a backslash, a control character or the last
// few bytes. It is small enough to be inlined, so that most strings cost scan no call.
func skipPlain(s []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(s); i += 8 {
		w := binary.LittleEndian.Uint64(s[i : i+8])
		// Flipping bit 1 moves '"' next to the control characters, so one test finds both.
		if special := (((w ^ ones*2) - ones*0x21) | ((w ^ ones*'\\') - ones)) &^ w & highs; special != 0 {
			return i + bits.TrailingZeros64(special)>>3
		}
	}
	return i
}

// The skip functions below return the index after what they skip, or -1.

// skipString starts after the opening quote.
func skipString(s []byte, i int) (end int, escaped bool) {
	for {
		switch i = skipPlain(s, i); {
		case uint(i) >= uint(len(s)):
			return -1, false
		case s[i] == '"':
			return i + 1, escaped
		case s[i] == '\\':
			if i, escaped = skipEscape(s, i+1), true; i < 0 {
				return -1, false
			}
		case s[i] < ' ':
			return -1, false
		default:
			i++
		}
	}
}

func skipEscape(s []byte, i int) int {
	if i >= len(s) {
		return -1
	}
	switch s[i] {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i + 1
	case 'u':
		if i+5 > len(s) {
			return -1
		}
		for _, c := range s[i+1 : i+5] {
			if c-'0' > 9 && (c|0x20)-'a' > 5 {
				return -1
			}
		}
		return i + 5
	}
	return -1
}

func skipWord(s []byte, i int, word string) int {
	if end := i + len(word); end <= len(s) && string(s[i:end]) == word {
		return end
	}
	return -1
}

func skipNumber(s []byte, i int) int {
	if s[i] == '-' {
		i++
	}
	if i < len(s) && s[i] == '0' {
		i++
	} else {
		i = skipDigits(s, i)
	}
	if uint(i) < uint(len(s)) && s[i] == '.' {
		i = skipDigits(s, i+1)
	}
	if uint(i) < uint(len(s)) && s[i]|0x20 == 'e' {
		if i++; i < len(s) && (s[i] == '+' || s[i] == '-') {
			i++
		}
		i = skipDigits(s, i)
	}
	return i
}

func skipDigits(s []byte, start int) int {
	i := start
	for uint(i) < uint(len(s)) && s[i]-'0' <= 9 {
		i++
	}
	if i == start {
		return -1
	}
	return i
}
