// Package conf reads Flume's properties format and lets each component declare
// its options. One declaration drives parsing, `millrace check` and the
// reference page. The folder also holds the example configurations.
package conf

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileSize = 4 << 20

// File is a parsed configuration, and the problems found in it so far.
type File struct {
	Path     string
	Problems Problems

	entries  map[string]*entry
	declared []string // every full key that some component asked for
}

type entry struct {
	text, value      string // before and after ${...} is expanded
	line             int
	used, referenced bool     // by a component; by another value
	doubts           []string // said only if the key is used
	fault            string
}

// Load reads and parses the file at path.
func Load(path string) (*File, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(f, maxFileSize+1), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileSize {
		return nil, fmt.Errorf("%s is over 4 MiB, too large for a configuration; is it the right file?", path)
	}
	return Parse(path, string(text)), nil
}

// Parse reads Java properties. Bytes outside ASCII pass unchanged.
func Parse(path, text string) *File {
	f := &File{Path: path, entries: map[string]*entry{}}
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n")
	for i := 0; i < len(lines); i++ {
		number, line := i+1, trimBlanks(lines[i])
		if line == "" || line[0] == '#' || line[0] == '!' {
			continue
		}
		var logical strings.Builder
		for continues(line) {
			logical.WriteString(line[:len(line)-1])
			if line, i = "", i+1; i < len(lines) {
				line = trimBlanks(lines[i])
			}
		}
		f.add(logical.String()+line, number)
	}
	f.substitute()
	return f
}

// FromValues makes a File of keys and values that need no parsing.
func FromValues(path string, values map[string]string) *File {
	f := &File{Path: path, entries: map[string]*entry{}}
	for key, value := range values {
		f.entries[key] = &entry{value: value}
	}
	return f
}

func (f *File) add(line string, number int) {
	end := 0
	for end < len(line) && !strings.ContainsRune("=:"+blanks, firstRune(line[end:])) {
		if line[end] == '\\' {
			end++
		}
		end++
	}
	end = min(end, len(line))
	key, _ := unescape(line[:end])
	raw := trimBlanks(line[end:])
	if raw != "" && (raw[0] == '=' || raw[0] == ':') {
		raw = trimBlanks(raw[1:])
	}

	e := &entry{line: number}
	value, lost := unescape(raw)
	if lost != 0 {
		e.doubts = append(e.doubts, fmt.Sprintf(`a single backslash vanishes in this format, so \%c is read as %[1]c; write \\%[1]c to keep it`, lost))
	}
	e.text = value
	if earlier := f.entries[key]; earlier != nil && trim(earlier.text) != trim(e.text) {
		e.doubts = append(e.doubts, fmt.Sprintf("also set on line %d; the last one counts", earlier.line))
	}
	f.entries[key] = e
}

// Text pasted from a web page brings no-break and full-width spaces with it.
const blanks = " \t\f\u00a0\u3000"

func trimBlanks(s string) string { return strings.TrimLeft(s, blanks) }

func trim(s string) string {
	return strings.TrimFunc(s, func(r rune) bool { return r <= ' ' || strings.ContainsRune(blanks, r) })
}

func firstRune(s string) rune {
	r, _ := utf8.DecodeRuneInString(s)
	return r
}

func continues(line string) bool { return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1 }

// unescape also returns the first character whose backslash was probably meant to stay.
func unescape(s string) (text string, lost rune) {
	var out []byte
	for {
		before, after, found := strings.Cut(s, `\`)
		out = append(out, before...)
		if !found || after == "" {
			return string(out), lost
		}
		if r, ok := unicodeEscape(s[len(before):]); ok {
			s = after[5:]
			if low, ok := unicodeEscape(s); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
				r, s = utf16.DecodeRune(r, low), s[6:]
			}
			out = utf8.AppendRune(out, r)
			continue
		}
		c := after[0]
		if i := strings.IndexByte("tnrf", c); i >= 0 {
			c = "\t\n\r\f"[i]
		} else if lost == 0 && c > ' ' && c < utf8.RuneSelf && !strings.ContainsRune(`\=:#!`, rune(c)) {
			lost = rune(c)
		}
		out, s = append(out, c), after[1:]
	}
}

func unicodeEscape(s string) (rune, bool) {
	if len(s) < 6 || s[:2] != `\u` {
		return 0, false
	}
	n, err := strconv.ParseUint(s[2:6], 16, 16)
	return rune(n), err == nil
}
