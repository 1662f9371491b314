package event

import "iter"

// In is Field for a value that Field or Members returned.
func (p Path) In(value []byte) []byte { return get(value, p.text) }

// Members yields the keys, as Text, and values of an object, or the elements of an
// array with nil keys. The container must be valid JSON, as a value from Field is.
func Members(container []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for i := skipSpace(container, 1); i < len(container)-1; {
			var key []byte
			end := skipValue(container, i)
			if container[0] == '{' {
				key, i = Text(container[i:end]), skipSpace(container, skipSpace(container, end)+1)
				end = skipValue(container, i)
			}
			if i >= end || !yield(key, container[i:end]) {
				return
			}
			i = skipSpace(container, skipSpace(container, end)+1)
		}
	}
}

// skipValue returns the index after the value that starts at i.
func skipValue(s []byte, i int) int {
	for depth := 0; i < len(s); i++ {
		switch s[i] {
		case '"':
			end, _ := skipString(s, i+1)
			if end < 0 {
				return len(s)
			} else if depth == 0 {
				return end
			}
			i = end - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth <= 0 {
				return i + 1 + depth // a scalar ends before its container's bracket
			}
		case ',', ' ', '\t', '\r', '\n':
			if depth == 0 {
				return i
			}
		}
	}
	return len(s)
}
