package regex

import (
	"sync"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"
)

const (
	timeLimit = time.Second
	// Slots of 8 bytes. A repeated group takes a few for each character of a long line.
	stackLimit = 4 << 20
)

func compileBacktracking(pattern string) (*regexp2.Regexp, error) {
	compiled, err := regexp2.Compile(pattern, regexp2.OptionMaxBacktrackingStackSize(stackLimit))
	if err == nil {
		compiled.MatchTimeout = timeLimit
	}
	return compiled, err
}

// decoded is a text as the backtracking engine wants it, and where each character begins in its bytes.
type decoded struct {
	runes  []rune
	starts []int32
}

var decodedPool = sync.Pool{New: func() any { return new(decoded) }}

func (d *decoded) set(text []byte) {
	runes, starts := d.runes[:0], d.starts[:0]
	for i := 0; i < len(text); {
		r, size := rune(text[i]), 1
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeRune(text[i:])
		}
		runes, starts = append(runes, r), append(starts, int32(i))
		i += size
	}
	d.runes, d.starts = runes, append(starts, int32(len(text)))
}

// backtrack calls use for each match, until it returns false.
func (r *Regexp) backtrack(text []byte, use func(Spans) bool) error {
	d := decodedPool.Get().(*decoded)
	defer decodedPool.Put(d)
	d.set(text)
	// The limit is on the clock, so a process that was held up gets a second try.
	used, err := r.search(d, 0, use)
	if err != nil {
		_, err = r.search(d, used, use)
	}
	return err
}

// search passes over the given number of matches, and returns how many it has found in all.
func (r *Regexp) search(d *decoded, skip int, use func(Spans) bool) (found int, err error) {
	// The engine times each match on its own.
	start, late := time.Now(), false
	err = r.backtracking.FindRunesMatches(d.runes, -1, func(m regexp2.MatchView) bool {
		if found++; found <= skip {
			return true
		}
		spans := make(Spans, 0, 2*len(r.names)+2)
		for group := range len(r.names) + 1 {
			if at, length, ok := m.GroupRange(group); ok {
				spans = append(spans, int(d.starts[at]), int(d.starts[at+length]))
			} else {
				spans = append(spans, -1, -1)
			}
		}
		if !use(spans) {
			return false
		}
		late = time.Since(start) > timeLimit
		return !late
	})
	if err != nil || late {
		return found, ErrLimit
	}
	return found, nil
}
