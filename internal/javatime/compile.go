// Package javatime reads times by Java's date patterns. Go's layouts cannot
// stand in for them: they have no way to quote text, and no optional parts.
package javatime

import (
	"errors"
	"fmt"
	"strings"
)

// Pattern is a compiled date pattern.
type Pattern struct{ steps []step }

// A step is literal text, a field, or an optional section.
type step struct {
	text     string
	letter   byte
	count    int
	fixed    bool // a number that another follows at once, so it has exactly count digits
	optional []step
}

// ISO reads RFC 3339 and the forms that loggers make of it.
var ISO = func() *Pattern {
	p, err := Compile("yyyy-MM-dd['T'][ ]HH:mm[:ss[.S][,S]][[ ]X]")
	if err != nil {
		panic(err)
	}
	return p
}()

var mistakes = map[byte]string{
	'Y': "Y is the week's year, which is wrong around New Year; use y",
	'D': "D is the day of the year; use d for the day of the month",
}

// Compile prepares a pattern of the letters y u M L d H k h K m s S a E Z X x z,
// text in single quotes, and optional sections in square brackets.
func Compile(pattern string) (*Pattern, error) { return compile(pattern, false) }

// CompileJoda is Compile for Joda-Time, to which Y is an ordinary year and a bracket is plain text.
func CompileJoda(pattern string) (*Pattern, error) { return compile(pattern, true) }

func compile(pattern string, joda bool) (*Pattern, error) {
	if strings.Contains(pattern, "%Y") || strings.Contains(pattern, "%m") {
		return nil, errors.New("expected a Java pattern such as yyyy-MM-dd HH:mm:ss, with no % signs")
	}
	var letters string
	sections := [][]step{nil}
	for rest := pattern; rest != ""; {
		c, next := rest[0], step{}
		switch {
		case joda && c == 'x':
			return nil, errors.New("x is the week's year, which is wrong around New Year; use y")
		case c == '[' && !joda:
			sections, rest = append(sections, nil), rest[1:]
			continue
		case c == ']' && len(sections) > 1:
			next.optional, sections, rest = sections[len(sections)-1], sections[:len(sections)-1], rest[1:]
		case c == '\'':
			var closed bool
			if next.text, rest, closed = cutQuoted(rest); !closed {
				return nil, errors.New("a single quote is not closed")
			}
		case (c|0x20)-'a' < 26:
			after := strings.TrimLeft(rest, rest[:1])
			if joda && c == 'Y' {
				c = 'y'
			}
			if strings.IndexByte("yuMLdHkhKmsSaEZXxz", c) < 0 {
				if advice := mistakes[c]; advice != "" {
					return nil, errors.New(advice)
				}
				return nil, fmt.Errorf("the letter %c is not supported; put plain text in single quotes, as in '%[1]c'", c)
			}
			letters += string(c)
			next.letter, next.count, rest = c, len(rest)-len(after), after
		default:
			next.text, rest = rest[:1], rest[1:]
		}
		steps := &sections[len(sections)-1]
		if n := len(*steps); n > 0 && next.numeric() {
			(*steps)[n-1].fixed = true
		}
		*steps = append(*steps, next)
	}
	switch {
	case len(sections) > 1:
		return nil, errors.New("a [ is not closed; for the character itself write '['")
	case !strings.ContainsAny(letters, "ML") || !strings.Contains(letters, "d"):
		return nil, errors.New("the pattern needs a month (M) and a day (d); m is the minute")
	case strings.ContainsAny(letters, "hK") && !strings.Contains(letters, "a"):
		return nil, errors.New("h is the hour from 1 to 12 and needs the marker a; use H for 0 to 23")
	}
	return &Pattern{sections[0]}, nil
}

// cutQuoted takes the text in single quotes off the front of pattern. Two quotes stand for one, in it or on their own.
func cutQuoted(pattern string) (text, rest string, closed bool) {
	if rest, ok := strings.CutPrefix(pattern, "''"); ok {
		return "'", rest, true
	}
	text, rest, closed = strings.Cut(pattern[1:], "'")
	for strings.HasPrefix(rest, "'") {
		var more string
		more, rest, closed = strings.Cut(rest[1:], "'")
		text += "'" + more
	}
	return text, rest, closed
}

func (s step) numeric() bool {
	return strings.IndexByte("yudHkhKmsS", s.letter) >= 0 || (s.letter == 'M' || s.letter == 'L') && s.count < 3
}
