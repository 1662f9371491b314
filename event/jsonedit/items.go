package jsonedit

import "iter"

// item is a member of an object or an element of an array, as offsets into it.
type item struct {
	key               []byte // with its quotes; nil in an array
	start, value, end int
}

// items walks an object or array. Like all in this file, it relies on the text being valid JSON.
func items(s []byte) iter.Seq2[int, item] {
	return func(yield func(int, item) bool) {
		for index, i := 0, skipSpace(s, 1); i < len(s)-1; index++ {
			it := item{start: i, value: i}
			if s[0] == '{' {
				end := skipValue(s, i)
				it.key, it.value = s[i:end], skipSpace(s, skipSpace(s, end)+len(":"))
			}
			if it.end = skipValue(s, it.value); !yield(index, it) {
				return
			}
			i = skipSpace(s, skipSpace(s, it.end)+len(","))
		}
	}
}

func skipValue(s []byte, i int) int {
	for depth := 0; ; {
		switch s[i] {
		case '"':
			for i++; s[i] != '"'; i++ {
				if s[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		if i++; depth == 0 && (s[i] <= ' ' || s[i] == ',' || s[i] == ':' || s[i] == '}' || s[i] == ']') {
			return i
		}
	}
}

func skipSpace(s []byte, i int) int {
	for i < len(s) && s[i] <= ' ' {
		i++
	}
	return i
}

// trimSpace returns end, moved back over any space.
func trimSpace(s []byte, end int) int {
	for s[end-1] <= ' ' {
		end--
	}
	return end
}
