// Package bucket decides which folder and file name an event goes to, by
// Flume's path escapes.
package bucket

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Template is a path or file prefix with escapes.
type Template struct {
	pieces []piece
	unit   unit // the finest part of a time that it shows
}

// A piece is literal text, a header's value, or a part of the time.
type piece struct {
	text   string
	header string
	clock  func(time.Time) string
}

type unit int

const (
	timeless unit = iota
	year
	month
	day
	hour
	minute
	second
	millisecond
)

type escape struct {
	unit   unit
	format func(time.Time) string
}

func layout(u unit, layout string) escape {
	return escape{u, func(t time.Time) string { return t.Format(layout) }}
}

var escapes = map[byte]escape{
	'Y': layout(year, "2006"), 'y': layout(year, "06"),
	'm': layout(month, "01"), 'n': layout(month, "1"), 'b': layout(month, "Jan"), 'B': layout(month, "January"),
	'd': layout(day, "02"), 'e': layout(day, "2"), 'j': layout(day, "002"), 'D': layout(day, "01/02/06"),
	'a': layout(day, "Mon"), 'A': layout(day, "Monday"), 'z': layout(day, "-0700"),
	'H': layout(hour, "15"), 'I': layout(hour, "03"), 'l': layout(hour, "3"), 'p': layout(hour, "PM"),
	'k': {hour, func(t time.Time) string { return strconv.Itoa(t.Hour()) }},
	'M': layout(minute, "04"),
	'S': layout(second, "05"), 'c': layout(second, "Mon Jan 2 15:04:05 2006"),
	's': {second, func(t time.Time) string { return strconv.FormatInt(t.Unix(), 10) }},
	't': {millisecond, nil}, // never rounded, so it is not made from the rounded time
}

var escapePattern = regexp.MustCompile(`%(?:[%\w]|\{[\w.-]+\}|\[\w+\]|[{\[])`)

// Parse compiles a template. Host escapes are resolved now.
func Parse(text string) (t Template, err error) {
	last := 0
	for _, at := range escapePattern.FindAllStringIndex(text, -1) {
		t.addText(text[last:at[0]])
		last = at[1]
		switch word := text[at[0]+1 : at[1]]; {
		case word == "%":
			t.addText("%")
		case word == "{" || word == "[":
			return t, fmt.Errorf("%%%s must hold a name of letters, digits, _, . or -, and be closed", word)
		case word[0] == '{':
			t.pieces = append(t.pieces, piece{header: word[1 : len(word)-1]})
		case word[0] == '[':
			host, err := hostEscape(word[1 : len(word)-1])
			if err != nil {
				return t, err
			}
			t.addText(host)
		default:
			e, known := escapes[word[0]]
			if !known {
				return t, fmt.Errorf("%%%s is not an escape; a day is %%Y-%%m-%%d, an hour %%H, and %%%% is a percent sign", word)
			}
			t.pieces, t.unit = append(t.pieces, piece{clock: e.format}), max(t.unit, e.unit)
		}
	}
	t.addText(text[last:])
	return t, nil
}

func (t *Template) addText(text string) {
	if text != "" {
		t.pieces = append(t.pieces, piece{text: text})
	}
}

// Split divides a path at the last slash before its first escape.
func Split(path string) (root, rest string) {
	at := escapePattern.FindStringIndex(path)
	if at == nil {
		return path, ""
	}
	slash := strings.LastIndexByte(path[:at[0]], '/')
	return path[:slash+1], path[slash+1:]
}

// UsesTime reports whether the template has a time escape.
func (t Template) UsesTime() bool { return t.unit != timeless }

// expand fills the template in. An empty header becomes missing.
func (t Template) expand(ms int64, rounded time.Time, header func(string) []byte, missing string) string {
	var out []byte
	for _, p := range t.pieces {
		switch {
		case p.text != "":
			out = append(out, p.text...)
		case p.header != "" && len(header(p.header)) == 0:
			out = append(out, missing...)
		case p.header != "":
			out = appendEscaped(out, header(p.header))
		case rounded.IsZero():
		case p.clock != nil:
			out = append(out, p.clock(rounded)...)
		default:
			out = strconv.AppendInt(out, ms, 10)
		}
	}
	return string(out)
}
