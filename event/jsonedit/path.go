package jsonedit

import (
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"millrace/event"
)

// Path names one field. Make it with ParsePath or PathOf.
type Path struct {
	keys  []string
	first event.Path
}

// PathOf returns the path of one or more keys, outermost first. In an array a key is an index.
func PathOf(keys ...string) Path { return Path{keys, event.NewPath(gjson.Escape(keys[0]))} }

// ParsePath reads keys joined by dots, such as user.phones.0. A backslash makes the next character plain.
func ParsePath(text string) (Path, error) {
	var keys []string
	var key []byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '.':
			keys, key = append(keys, string(key)), key[:0]
		case c == '\\' && i+1 < len(text):
			i++
			key = append(key, text[i])
		case strings.IndexByte(`\*?#|[`, c) >= 0:
			// Taken as plain text, a wildcard would quietly leave in what was to be deleted.
			return Path{}, errors.New(`expected one field, such as user.phones.0; there are no wildcards, and \ * ? # | [ in a key need a backslash before them`)
		default:
			key = append(key, c)
		}
	}
	if keys = append(keys, string(key)); slices.Contains(keys, "") {
		return Path{}, errors.New("expected keys joined by single dots, such as user.phone")
	}
	return PathOf(keys...), nil
}

// Join returns the path of inner below p.
func (p Path) Join(inner Path) Path { return PathOf(slices.Concat(p.keys, inner.keys)...) }

func (p Path) String() string { return strings.Join(p.keys, ".") }
