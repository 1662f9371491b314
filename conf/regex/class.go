package regex

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// class reads what follows a [.
func (p *parser) class() set {
	defer p.nest()()
	negated := p.skip("^")
	var members set
	both, started := set(nil).not(), false
	for first := true; ; first = false {
		switch p.skipComments(); {
		case p.rest == "":
			p.fail("a [ is not closed")
			return nil
		case !first && p.skip("]"):
			if started {
				both = both.and(members)
			}
			if negated {
				return both.not()
			}
			return both
		case p.skip("&&"):
			if started {
				both = both.and(members)
			}
			members, started = nil, false
		case p.skip("["):
			members, started = union(members, p.class()), true
		default:
			members, started = union(members, p.member()), true
		}
	}
}

// member reads a character, a range or a named class.
func (p *parser) member() set {
	if named, ok := p.namedClass(); ok {
		return named
	}
	first := p.character()
	last := first
	if p.skipComments(); !strings.HasPrefix(p.rest, "-]") && !strings.HasPrefix(p.rest, "-[") && p.skip("-") {
		p.skipComments()
		if last = p.character(); last < first {
			p.fail("a range runs backwards; for the character itself put the - last")
			return nil
		}
	}
	return p.cased(set{{first, last}})
}

// cased applies (?i), which in Java knows only ASCII unless (?u) is on too.
func (p *parser) cased(s set) set {
	const lastWithCase = 0x1ffff
	switch {
	case !p.flags.ignoreCase:
		return s
	case p.flags.unicodeCase:
		return s.folded(lastWithCase)
	}
	return s.folded(unicode.MaxASCII)
}

// namedClass reads \d, \p{Alpha} or their like, if one comes next.
func (p *parser) namedClass() (class set, ok bool) {
	if len(p.rest) < 2 || p.rest[0] != '\\' || !strings.Contains("dDsSwWhHvVpP", p.rest[1:2]) {
		return nil, false
	}
	letter := rune(p.rest[1])
	p.rest = p.rest[2:]
	switch lower := unicode.ToLower(letter); lower {
	case 'h':
		class = union(tables(unicode.Zs), setOf("\t\u180e"))
	case 'v':
		class = setOf(lineBreaks + "\v\f")
	case 'p':
		var name string
		if p.skip("{") {
			name = p.until("}")
		} else {
			name = string(p.next())
		}
		if class = p.cased(property(name, p.flags.unicodeClasses)); class == nil {
			p.fail(`there is no class \p{%s} here; write its range, as in [\u4e00-\u9fff]`, name)
		}
	default:
		class = property(map[rune]string{'d': "Digit", 's': "Space", 'w': "Word"}[lower], p.flags.unicodeClasses)
	}
	if unicode.IsUpper(letter) {
		class = class.not()
	}
	return class, true
}

// character reads one character, which may be escaped.
func (p *parser) character() rune {
	c := p.next()
	if c != '\\' {
		return c
	}
	switch c = p.next(); {
	case strings.ContainsRune("tnrfae", c):
		return rune("\t\n\r\f\a\x1b"[strings.IndexRune("tnrfae", c)])
	case c == 'c':
		return p.next() ^ 64
	case c == '0':
		digits := p.leading("01234567", 3)
		if len(digits) == 3 && digits[0] > '3' {
			digits = digits[:2]
		}
		p.skip(digits)
		return p.code(digits, 8)
	case c == 'x' && p.skip("{"):
		return p.code(p.until("}"), 16)
	case c == 'x':
		return p.hex(2)
	case c == 'u':
		return p.utf16()
	case c <= unicode.MaxASCII && (unicode.IsLetter(c) || unicode.IsDigit(c)):
		p.fail(`\%c means nothing here; for a backslash write \\`, c)
	}
	return c
}

// utf16 reads what follows \u, and a second \u if the two make one character.
func (p *parser) utf16() rune {
	c := p.hex(4)
	if before := p.rest; utf16.IsSurrogate(c) && p.skip(`\u`) {
		if pair := utf16.DecodeRune(c, p.hex(4)); pair != unicode.ReplacementChar || p.err != nil {
			return pair
		}
		p.rest = before
	}
	return c
}

func (p *parser) hex(count int) rune {
	digits := p.leading("0123456789abcdefABCDEF", count)
	if p.skip(digits); len(digits) < count {
		p.fail("an escape needs %d hexadecimal digits", count)
	}
	return p.code(digits, 16)
}

func (p *parser) code(digits string, base int) rune {
	n, err := strconv.ParseUint(digits, base, 32)
	if err != nil || n > unicode.MaxRune {
		p.fail("%q is not a character's number", digits)
		return 0
	}
	return rune(n)
}
