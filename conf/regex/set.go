package regex

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// set is a class of characters: sorted ranges that do not touch. Classes are
// worked out here in full, because neither engine has Java's names or operators.
type set []span

type span struct{ first, last rune }

func setOf(characters string) (s set) {
	for _, r := range characters {
		s = append(s, span{r, r})
	}
	return union(s)
}

// ranges takes the first and last character of each range in turn.
func ranges(ends string) (s set) {
	for pair := range slices.Chunk([]rune(ends), 2) {
		s = append(s, span{pair[0], pair[1]})
	}
	return union(s)
}

func tables(all ...*unicode.RangeTable) (s set) {
	add := func(first, last, stride rune) {
		if stride == 1 {
			s = append(s, span{first, last})
			return
		}
		for r := first; r <= last; r += stride {
			s = append(s, span{r, r})
		}
	}
	for _, table := range all {
		for _, r := range table.R16 {
			add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
		for _, r := range table.R32 {
			add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
		}
	}
	return union(s)
}

func union(sets ...set) (merged set) {
	all := slices.Concat(sets...)
	slices.SortFunc(all, func(a, b span) int { return cmp.Compare(a.first, b.first) })
	for _, next := range all {
		if n := len(merged) - 1; n >= 0 && next.first <= merged[n].last+1 {
			merged[n].last = max(merged[n].last, next.last)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

func (s set) not() (rest set) {
	from := rune(0)
	for _, r := range s {
		if r.first > from {
			rest = append(rest, span{from, r.first - 1})
		}
		from = r.last + 1
	}
	if from <= unicode.MaxRune {
		rest = append(rest, span{from, unicode.MaxRune})
	}
	return rest
}

func (s set) and(other set) set { return union(s.not(), other.not()).not() }

// folded adds the other cases of the characters up to limit.
func (s set) folded(limit rune) set {
	var others set
	for _, r := range s {
		for c := r.first; c <= min(r.last, limit); c++ {
			for other := unicode.SimpleFold(c); other != c; other = unicode.SimpleFold(other) {
				if other <= limit {
					others = append(others, span{other, other})
				}
			}
		}
	}
	return union(s, others)
}

// String writes s so that both engines read it alike.
func (s set) String() string {
	if len(s) == 0 {
		return `[^\x{0}-\x{10ffff}]`
	}
	var text strings.Builder
	for _, r := range s {
		if fmt.Fprintf(&text, `\x{%x}`, r.first); r.last > r.first {
			fmt.Fprintf(&text, `-\x{%x}`, r.last)
		}
	}
	return "[" + text.String() + "]"
}
