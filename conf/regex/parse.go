package regex

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// piece is part of a pattern as each engine spells it. A repeat can follow it.
type piece struct {
	linear, backtracking string
	mayBeEmpty           bool
}

func same(text string) piece { return piece{linear: text, backtracking: text} }

func (p piece) within(before, after string) piece {
	return piece{before + p.linear + after, before + p.backtracking + after, p.mayBeEmpty}
}

// translation is a whole pattern, and what was learnt of it.
type translation struct {
	piece
	names             []string
	anchors           anchors
	needsBacktracking bool
}

// flags are those of (?idmsuxU). The translation spells out what they mean, and has none.
type flags struct {
	ignoreCase, unixLines, multiline, dotAll, unicodeCase, comments, unicodeClasses bool
}

type parser struct {
	scanner
	translation
	flags        flags
	depth        int
	highestGroup int // that a backreference names
}

func translate(pattern string) (translation, error) {
	p := &parser{scanner: scanner{rest: unquote(pattern)}}
	if p.piece = p.alternatives(); p.rest != "" {
		p.fail(`a ) has no (; for the character itself write \)`)
	}
	if p.highestGroup > len(p.names) {
		p.fail(`\%d refers to a group that the pattern does not have`, p.highestGroup)
	}
	return p.translation, p.err
}

func (p *parser) nest() (leave func()) {
	if p.depth++; p.depth > 100 {
		p.fail("the pattern is nested too deeply")
	}
	return func() { p.depth-- }
}

func (p *parser) skipComments() {
	for p.flags.comments {
		if p.rest = strings.TrimLeft(p.rest, " \t\n\v\f\r"); !p.skip("#") {
			return
		}
		_, p.rest, _ = strings.Cut(p.rest, "\n")
	}
}

func (p *parser) alternatives() piece {
	var linear, backtracking strings.Builder
	earlierEmpty, empty := false, true
	for p.skipComments(); p.rest != "" && p.rest[0] != ')'; p.skipComments() {
		next := same("|")
		if p.skip("|") {
			earlierEmpty, empty = earlierEmpty || empty, true
		} else {
			next = p.repeated(p.atom())
			empty = empty && next.mayBeEmpty
		}
		linear.WriteString(next.linear)
		backtracking.WriteString(next.backtracking)
	}
	return piece{linear.String(), backtracking.String(), earlierEmpty || empty}
}

var repeat = regexp.MustCompile(`^(?:[*+?]|\{(\d+)(?:,(\d*))?\})`)

func (p *parser) repeated(atom piece) piece {
	p.skipComments()
	m := repeat.FindStringSubmatch(p.rest)
	if m == nil {
		return atom
	}
	p.skip(m[0])
	count := m[0]
	optional := count == "*" || count == "?"
	if m[1] != "" {
		least, most := p.count(m[1]), p.count(cmp.Or(m[2], m[1]))
		if most < least {
			p.fail("the counts of %s are the wrong way round", count)
		}
		if count, optional = fmt.Sprintf("{%d,%d}", least, most), least == 0; strings.HasSuffix(m[0], ",}") {
			count = fmt.Sprintf("{%d,}", least)
		}
	}
	if strings.Contains(atom.backtracking, "(?>") {
		// The library would wrongly fold (?:(?>a+))? into (?>a*). A test that always passes keeps it from that.
		atom.backtracking = `(?:` + atom.backtracking + `(?!\z.))`
	}
	// The engines part ways over when to stop repeating something that matches nothing.
	p.needsBacktracking = p.needsBacktracking || atom.mayBeEmpty && count != "?"
	atom.mayBeEmpty = atom.mayBeEmpty || optional
	switch p.skipComments(); {
	case p.skip("+"):
		p.needsBacktracking = true
		return atom.within("(?>", count+")")
	case p.skip("?"):
		count += "?"
	}
	return atom.within("", count)
}

func (p *parser) count(digits string) int64 {
	n, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		p.fail("the count %s is too large", digits)
	}
	return n
}

func (p *parser) atom() piece {
	if class, ok := p.namedClass(); ok {
		return same(class.String())
	}
	switch {
	case p.skip("("):
		return p.group()
	case p.skip("["):
		return same(p.class().String())
	case p.skip("."):
		breaks, _ := p.breaks()
		if p.flags.dotAll {
			breaks = nil
		}
		return same(breaks.not().String())
	case p.skip("^"):
		return p.caret()
	case p.skip("$"):
		return p.dollar(p.flags.multiline)
	case strings.Contains("*+?{", p.rest[:1]):
		p.fail(`the %c repeats nothing; for the character itself write [%[1]c]`, p.rest[0])
		return piece{}
	}
	if escape, ok := p.specialEscape(); ok {
		return escape
	}
	c := p.character()
	return same(p.cased(set{{c, c}}).String())
}

// specialEscape reads an escape that is neither a character nor a class, if one comes next.
func (p *parser) specialEscape() (escape piece, ok bool) {
	if len(p.rest) < 2 || p.rest[0] != '\\' {
		return piece{}, false
	}
	before, letter := p.rest, rune(p.rest[1])
	switch p.rest = p.rest[2:]; {
	case letter == 'A' || letter == 'z':
		return anchor(before[:2], before[:2]), true
	case letter == 'Z':
		return p.dollar(false), true
	case letter == 'b' || letter == 'B':
		return p.boundary(letter), true
	case letter == 'R':
		return same(`(?:\r\n|` + setOf(lineBreaks+"\v\f").String() + `)`), true
	case letter == 'G' || letter == 'X':
		p.needsBacktracking = true
		return anchor("", before[:2]), true
	case letter == 'k' && p.skip("<"):
		return p.backreference(p.groupNamed(p.names, p.until(">"))), true
	case '1' <= letter && letter <= '9':
		p.rest = before[1:]
		return p.backreference(p.groupNumber(len(p.names))), true
	}
	p.rest = before
	return piece{}, false
}

func (s *scanner) groupNamed(names []string, name string) int {
	i := slices.Index(names, name)
	if i < 0 || name == "" {
		s.fail("there is no group named %q", name)
	}
	return i + 1
}

func (p *parser) backreference(group int) piece {
	p.needsBacktracking, p.highestGroup = true, max(p.highestGroup, group)
	if p.flags.ignoreCase {
		return anchor("", fmt.Sprintf(`(?i:\k<%d>)`, group))
	}
	return anchor("", fmt.Sprintf(`\k<%d>`, group))
}

var groupName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]*$`)

// group reads what follows a (.
func (p *parser) group() piece {
	defer p.nest()()
	outer := p.flags
	opening, looks := "(", false
	special := []string{"?>", "?=", "?!", "?<=", "?<!"}
	switch i := slices.IndexFunc(special, p.skip); {
	case i >= 0:
		opening, looks, p.needsBacktracking = "("+special[i], i > 0, true
	case p.skip("?<") || p.skip("?P<"):
		name := p.until(">")
		if !groupName.MatchString(name) || slices.Contains(p.names, name) {
			p.fail("the group name %q must be letters and digits, and used once", name)
		}
		p.names = append(p.names, name)
	case p.skip("?"):
		if p.setFlags(); p.skip(")") { // they hold to the end of the enclosing group
			return anchor("(?:)", "(?:)")
		} else if !p.skip(":") {
			p.fail("after (? expected flags from idmsuxU, or one of : = ! > <= <! <name>")
		}
		opening = "(?:"
	default:
		p.names = append(p.names, "")
	}
	inner := p.alternatives()
	if !p.skip(")") {
		p.fail(`a ( is not closed; for the character itself write \(`)
	}
	p.flags, inner.mayBeEmpty = outer, inner.mayBeEmpty || looks
	return inner.within(opening, ")")
}

func (p *parser) setFlags() {
	f, on := &p.flags, true
	letters := p.leading("idmsuxU-", len(p.rest))
	p.skip(letters)
	for _, letter := range letters {
		switch letter {
		case '-':
			on = false
		case 'U':
			f.unicodeClasses, f.unicodeCase = on, on
		default:
			*map[rune]*bool{'i': &f.ignoreCase, 'd': &f.unixLines, 'm': &f.multiline, 's': &f.dotAll, 'u': &f.unicodeCase, 'x': &f.comments}[letter] = on
		}
	}
}
