package regex

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// scanner reads a pattern or a replacement. The first failure uses up the text, which ends every loop.
type scanner struct {
	rest string
	err  error
}

func (s *scanner) fail(format string, args ...any) {
	if s.rest = ""; s.err == nil {
		s.err = fmt.Errorf(format, args...)
	}
}

func (s *scanner) skip(prefix string) (found bool) {
	s.rest, found = strings.CutPrefix(s.rest, prefix)
	return found
}

func (s *scanner) next() rune {
	if s.rest == "" {
		s.fail("the text ends too soon")
	}
	c, size := utf8.DecodeRuneInString(s.rest)
	s.rest = s.rest[size:]
	return c
}

// until consumes all up to and including end, and returns what came before it.
func (s *scanner) until(end string) string {
	before, after, found := strings.Cut(s.rest, end)
	if s.rest = after; !found {
		s.fail("a %s is missing", end)
	}
	return before
}

// leading returns, without consuming them, the next characters that are among allowed.
func (s *scanner) leading(allowed string, most int) string {
	return s.rest[:min(most, len(s.rest)-len(strings.TrimLeft(s.rest, allowed)))]
}

const decimal = "0123456789"

// groupNumber reads one digit, and then as many as still name one of the groups.
func (s *scanner) groupNumber(groups int) int {
	n := int(s.next() - '0')
	for s.leading(decimal, 1) != "" && 10*n+int(s.rest[0]-'0') <= groups {
		n = 10*n + int(s.next()-'0')
	}
	return n
}

// unquote writes out the characters between each \Q and its \E as escapes.
func unquote(pattern string) string {
	var out strings.Builder
	for s := (scanner{rest: pattern}); s.rest != ""; {
		switch {
		case s.skip(`\\`):
			out.WriteString(`\\`)
		case s.skip(`\Q`):
			for s.rest != "" && !s.skip(`\E`) {
				fmt.Fprintf(&out, `\x{%x}`, s.next())
			}
		default:
			out.WriteRune(s.next())
		}
	}
	return out.String()
}
