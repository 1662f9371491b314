package regex

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"
)

// anchors notes which of a pattern's anchors mean less to Go than to Java.
type anchors struct {
	end      bool // $ or \Z, which also match before a last line break
	line     bool // ^ or $ under (?m), which know more line breaks than \n
	boundary bool // \b or \B, which know letters beyond ASCII
}

const lineBreaks = "\n\r\u0085\u2028\u2029"

// agreeOn reports whether the anchors mean the same to both engines in text.
func (a anchors) agreeOn(text []byte) bool {
	if a.end || a.line {
		if last, _ := utf8.DecodeLastRune(text); strings.ContainsRune(lineBreaks, last) {
			return false
		}
	}
	if a.line && (len(text) == 0 || bytes.ContainsAny(text, lineBreaks[1:])) {
		return false
	}
	return !a.boundary || !slices.ContainsFunc(text, func(c byte) bool { return c >= utf8.RuneSelf })
}

// Java finds no line's start or end between \r and \n.
const notInCRLF = `(?!(?<=\r)\n)`

func anchor(linear, backtracking string) piece {
	return piece{linear: linear, backtracking: backtracking, mayBeEmpty: true}
}

func (p *parser) breaks() (class set, guard string) {
	if p.flags.unixLines {
		return setOf("\n"), ""
	}
	return setOf(lineBreaks), notInCRLF
}

func (p *parser) caret() piece {
	if !p.flags.multiline {
		return anchor(`\A`, `\A`)
	}
	p.anchors.line = true
	breaks, guard := p.breaks()
	return anchor(`(?m:^)`, `(?:(?<!`+breaks.not().String()+`)(?!\z)`+guard+`)`)
}

func (p *parser) dollar(multiline bool) piece {
	breaks, guard := p.breaks()
	if multiline {
		p.anchors.line = true
		return anchor(`(?m:$)`, `(?:(?!`+breaks.not().String()+`)`+guard+`)`)
	}
	p.anchors.end = true
	last := breaks.String()
	if !p.flags.unixLines {
		last += `|\r\n`
	}
	return anchor(`\z`, `(?:(?=(?:`+last+`)?\z)`+guard+`)`)
}

func (p *parser) boundary(letter rune) piece {
	p.anchors.boundary = true
	return anchor(`\`+string(letter), `\`+string(letter))
}
