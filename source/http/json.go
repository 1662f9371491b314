package http

import (
	"bytes"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"millrace/event"
	"millrace/internal/avroevent"
	"millrace/source/internal/intake"
)

var errUnsupported = errors.New("the charset must be UTF-8, UTF-16 or UTF-32")

func handleJSON(b *event.Batch, r *http.Request, body []byte) (err error) {
	_, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // Flume too asks for no type
	var wide encoding.Encoding
	var bodies *encoding.Encoder // as in Flume, they keep the request's charset
	switch strings.ToUpper(parameters["charset"]) {
	case "", "UTF-8":
		return parseEvents(b, body)
	case "UTF-16":
		wide = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
		bodies = wide.NewEncoder()
	case "UTF-32":
		wide, bodies = utf32.UTF32(utf32.BigEndian, utf32.UseBOM), utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM).NewEncoder()
	default:
		return errUnsupported
	}
	first := len(b.Events)
	if body, err = wide.NewDecoder().Bytes(body); err == nil {
		err = parseEvents(b, body)
	}
	for i := first; i < len(b.Events) && err == nil; i++ {
		if e := &b.Events[i]; len(b.Body(e)) > 0 {
			body, err = bodies.Bytes(b.Body(e))
			b.SetBody(e, body)
		}
	}
	return err
}

// parser reads [{"headers": {"name": "value"}, "body": "text"}, ...]. Like Flume's,
// it also takes single quotes and bare words, which strict libraries refuse.
type parser struct {
	data    []byte
	at      int
	err     error
	scratch []byte
}

func parseEvents(b *event.Batch, data []byte) error {
	p := parser{data: bytes.TrimPrefix(data, []byte("\uFEFF"))}
	for count := 0; p.next('[', ']', count); count++ {
		if count == intake.MaxEvents {
			return intake.ErrTooManyEvents
		}
		p.event(b, b.Add(0, 0, 0))
	}
	if p.peek(); p.at < len(p.data) {
		p.expected("the end")
	}
	return p.err
}

func (p *parser) event(b *event.Batch, e *event.Event) {
	headers := 0
	for i := 0; p.next('{', '}', i); i++ {
		switch key := p.key(); {
		case p.null():
		case string(key) == "body":
			b.SetBody(e, p.text())
		case string(key) == "headers":
			for k := 0; p.next('{', '}', k); k++ {
				if name := b.HeaderName(p.key()); !p.null() {
					b.SetHeader(e, name, p.text())
				}
				if headers++; headers > avroevent.MaxHeaders {
					p.fail(avroevent.ErrTooManyHeaders)
				}
			}
		default:
			p.skip(0)
		}
	}
}

// next moves to item i of an array or object, and reports whether there is one.
func (p *parser) next(opening, closing byte, i int) bool {
	if i == 0 {
		p.take(opening)
	}
	if p.peek() == closing {
		p.at++
		return false
	}
	if i > 0 {
		p.take(',')
	}
	return p.err == nil
}

func (p *parser) skip(depth int) {
	switch c := p.peek(); {
	case depth > 100:
		p.expected("less nesting")
	case c == '[':
		for i := 0; p.next('[', ']', i); i++ {
			p.skip(depth + 1)
		}
	case c == '{':
		for i := 0; p.next('{', '}', i); i++ {
			p.key()
			p.skip(depth + 1)
		}
	default:
		p.text()
	}
}

func (p *parser) key() []byte {
	key := p.text()
	p.take(':')
	return key
}

func (p *parser) null() bool {
	if p.peek() != 'n' || string(p.word()) != "null" {
		return false
	}
	p.at += len("null")
	return true
}

// word returns the number or other bare word that comes next, and does not move.
func (p *parser) word() []byte {
	rest := p.data[p.at:]
	if end := bytes.IndexAny(rest, ",:[]{}\"' \t\r\n"); end >= 0 {
		return rest[:end]
	}
	return rest
}

// text reads a string or a word. The result is valid until the next call.
func (p *parser) text() []byte {
	quote := p.peek()
	if quote != '"' && quote != '\'' {
		word := p.word()
		if p.at += len(word); len(word) == 0 {
			p.expected("a string")
		}
		return word
	}
	out, data := p.scratch[:0], p.data
	for at := p.at + 1; at < len(data); {
		switch c := data[at]; {
		case c == quote:
			p.at, p.scratch = at+1, out
			return out
		case c != '\\': // byte by byte, since a JSON body has an escape every few bytes
			out, at = append(out, c), at+1
		case at+1 >= len(data):
			at = len(data)
		case unescaped[data[at+1]] != 0:
			out, at = append(out, unescaped[data[at+1]]), at+2
		default:
			r, size := unicodeEscape(data[at:])
			if size == 0 {
				p.at = at
				p.expected("a valid escape")
				return nil
			}
			out, at = utf8.AppendRune(out, r), at+size
		}
	}
	p.expected("a string that ends")
	return nil
}

var unescaped = [256]byte{'"': '"', '\'': '\'', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// unicodeEscape reads \uXXXX, or two that make a surrogate pair. The size is zero if there is none.
func unicodeEscape(data []byte) (r rune, size int) {
	unit := func(data []byte) (rune, bool) {
		if len(data) < 6 || string(data[:2]) != `\u` {
			return 0, false
		}
		n, err := strconv.ParseUint(string(data[2:6]), 16, 16)
		return rune(n), err == nil
	}
	r, ok := unit(data)
	if !ok {
		return 0, 0
	}
	if utf16.IsSurrogate(r) {
		low, _ := unit(data[6:])
		if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
			return pair, 12
		}
	}
	return r, 6
}

// peek passes over blanks and returns the next byte, or zero at the end.
func (p *parser) peek() byte {
	for ; p.at < len(p.data); p.at++ {
		if c := p.data[p.at]; c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

func (p *parser) take(c byte) {
	if p.peek() == c {
		p.at++
	} else {
		p.expected(string(c))
	}
}

func (p *parser) expected(what string) {
	p.fail(fmt.Errorf(`expected %s at byte %d; send an array such as [{"headers": {"name": "value"}, "body": "text"}]`, what, p.at))
}

func (p *parser) fail(err error) {
	if p.at = len(p.data); p.err == nil {
		p.err = err
	}
}
