package parquet

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
)

const (
	// DefaultColumns keeps all of an event, whatever its body.
	DefaultColumns = "event_time timestamp from $time, headers map<string,string> from $headers, body binary from $body"

	maxDepth     = 16
	maxPrecision = 38
)

// ParseColumns reads a list of "NAME TYPE [from PATH]", with Hive's syntax for types.
func ParseColumns(text string) (Columns, error) {
	p := parser{rest: text}
	columns := p.columns(0)
	if p.skipSpace(); p.rest != "" {
		p.fail("a comma, or from and a path")
	}
	if p.err != nil {
		return nil, p.err
	}
	return columns, nil
}

// parser keeps its first error and drops the rest of the text, which ends every loop.
type parser struct {
	rest string
	err  error
}

func (p *parser) fail(expected string, args ...any) {
	if p.err == nil {
		at := "the end"
		if p.skipSpace(); p.rest != "" {
			at = fmt.Sprintf("%.24q", p.rest)
		}
		p.err, p.rest = fmt.Errorf("before %s, expected %s", at, fmt.Sprintf(expected, args...)), ""
	}
}

func (p *parser) skipSpace() { p.rest = strings.TrimLeftFunc(p.rest, unicode.IsSpace) }

func (p *parser) take(token string) (found bool) {
	p.skipSpace()
	p.rest, found = strings.CutPrefix(p.rest, token)
	return found
}

func (p *parser) expect(token string) {
	if !p.take(token) {
		p.fail("%s", token)
	}
}

func endsWord(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",:<>()`", r) }

// word reads up to the next blank or punctuation, or what is between backquotes.
func (p *parser) word() (text string, quoted bool) {
	if !p.take("`") {
		end := strings.IndexFunc(p.rest, endsWord)
		if end < 0 {
			end = len(p.rest)
		}
		text, p.rest = p.rest[:end], p.rest[end:]
		return text, false
	}
	for {
		piece, rest, closed := strings.Cut(p.rest, "`")
		if !closed {
			p.fail("a closing backquote")
			return "", true
		}
		text += piece
		if p.rest, closed = strings.CutPrefix(rest, "`"); !closed {
			return text, true
		}
		text += "`"
	}
}

func inName(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// validName allows what is safe in every reader, at every level.
func validName(name string) bool {
	return name != "" && strings.IndexFunc(name, func(r rune) bool { return !inName(r) }) < 0
}

func (p *parser) columns(depth int) (columns Columns) {
	for taken := map[string]bool{}; ; {
		c := p.column(depth)
		if taken[strings.ToLower(c.Name)] {
			p.fail("a name other than %s, which is taken; Hive ignores case", c.Name)
		}
		taken[strings.ToLower(c.Name)] = true
		if columns = append(columns, c); !p.take(",") {
			return columns
		}
	}
}

func (p *parser) column(depth int) (c Column) {
	if c.Name, _ = p.word(); !validName(c.Name) {
		p.fail("a name of letters, digits and _, not %q; for another key write NAME TYPE from PATH", c.Name)
	}
	p.take(":")
	c.Type, c.Path = p.dataType(depth), gjson.Escape(c.Name)
	before := p.rest
	if keyword, _ := p.word(); !strings.EqualFold(keyword, "from") {
		if p.err == nil {
			p.rest = before
		}
		return c
	}
	switch source, quoted := p.word(); {
	case !quoted && source == "":
		p.fail("a path")
	case quoted || source[0] != '$':
		c.Path = source
	case depth > 0:
		p.fail("a path within the struct, not %s", source)
	default:
		c.Path, c.Part = "", source
		p.checkPart(c)
	}
	return c
}

func (p *parser) checkPart(c Column) {
	var fits bool
	var types string
	switch k := c.Type.kind; {
	case c.Part == partTime:
		fits, types = k == kindTimestamp || k == kindBigint, "timestamp or bigint"
	case c.Part == partBody:
		fits, types = k == kindString || k == kindBinary, "string or binary"
	case c.Part == partHeaders:
		fits, types = k == kindMap && c.Type.element.kind < kindArray, "a map of simple values"
	case strings.HasPrefix(c.Part, partHeader) && c.Part != partHeader:
		fits, types = k < kindArray, "a simple type"
	default:
		p.fail("$time, $body, $headers or $header.NAME, not %s; put a path that begins with $ in backquotes", c.Part)
	}
	if !fits {
		p.fail("%s for %s", types, c.Part)
	}
}

func (p *parser) dataType(depth int) (t Type) {
	name, _ := p.word()
	at := slices.Index(kindNames, strings.ToLower(name))
	if at < 0 {
		p.fail("a type, not %q: one of %s", name, strings.Join(kindNames, ", "))
		return t
	}
	if t.kind = kind(at); t.kind == kindDecimal {
		p.expect("(")
		t.precision = p.number(1, maxPrecision)
		if p.take(",") {
			t.scale = p.number(0, t.precision)
		}
		p.expect(")")
	}
	if t.kind < kindArray {
		return t
	}
	if p.expect("<"); depth == maxDepth {
		p.fail("at most %d levels of nesting", maxDepth)
	}
	if t.kind == kindMap {
		if key, _ := p.word(); !strings.EqualFold(key, "string") {
			p.fail("string as the type of a map's keys")
		}
		p.expect(",")
	}
	if t.kind == kindStruct {
		t.fields = p.columns(depth + 1)
	} else {
		t.element = new(p.dataType(depth + 1))
	}
	p.expect(">")
	return t
}

func (p *parser) number(least, most int) int {
	text, _ := p.word()
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		p.fail("a number from %d to %d, not %q", least, most, text)
	}
	return n
}
