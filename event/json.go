package event

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"
)

// Why a body is not JSON.
var (
	ErrNotJSON = errors.New("not one valid JSON value")
	ErrTooDeep = fmt.Errorf("nested more than %d levels deep", MaxJSONDepth)
)

// CheckJSON returns nil if e's body is one valid JSON value. A body is scanned
// once, however many interceptors ask about it.
func (b *Batch) CheckJSON(e *Event) error {
	if e.shape == unscanned {
		start := len(b.members)
		if e.shape, b.members = scan(b.Body(e), b.members); e.shape != indexed {
			b.members = b.members[:start]
		}
		e.members = span{uint32(start), uint32(len(b.members))}
	}
	switch e.shape {
	case malformed:
		return ErrNotJSON
	case tooDeep:
		return ErrTooDeep
	}
	return nil
}

// Path is a gjson path, prepared for Field.
type Path struct {
	text        string
	first, rest string // set if the path is only keys joined by dots
}

// NewPath prepares a gjson path.
func NewPath(text string) Path {
	for key := range strings.SplitSeq(text, ".") {
		name, marked := strings.CutPrefix(key, "@")
		if name == "" || gjson.Escape(name) != name || marked && gjson.ModifierExists(name, nil) {
			return Path{text: text}
		}
	}
	first, rest, _ := strings.Cut(text, ".")
	return Path{text, first, rest}
}

func (p Path) String() string { return p.text }

// Field returns the JSON text of the value at p in e's body. It returns nil if
// there is none or the body is not valid JSON: a value in a line that was cut
// short may be cut short too. Of two equal keys the first counts.
func (b *Batch) Field(e *Event, p Path) []byte {
	if b.CheckJSON(e) != nil {
		return nil
	}
	body := b.Body(e)
	if e.shape != indexed || p.first == "" {
		return get(bytes.TrimLeft(body, " \t\r\n"), p.text)
	}
	for _, m := range b.members[e.members.start:e.members.end] {
		if string(body[m.key.start:m.key.end]) != p.first {
			continue
		}
		value := body[m.value.start:m.value.end]
		if p.rest != "" {
			value = get(value, p.rest)
		}
		if value != nil {
			return value
		}
	}
	return nil
}

// Text turns a value from Field into text: a string loses its quotes and
// escapes, and anything else stays as it was written.
func Text(value []byte) []byte {
	switch {
	case len(value) < 2 || value[0] != '"':
		return value
	case bytes.IndexByte(value, '\\') < 0:
		return value[1 : len(value)-1]
	}
	return []byte(gjson.ParseBytes(value).Str)
}

// IsNull reports whether a value from Field is missing or null.
func IsNull(value []byte) bool { return value == nil || string(value) == "null" }

// get is gjson.GetBytes without the copy of its result.
func get(value []byte, path string) []byte {
	if value[0] != '{' && value[0] != '[' {
		return nil // gjson would look for an object inside a string
	}
	raw := gjson.Get(unsafe.String(&value[0], len(value)), path).Raw
	switch at := uintptr(unsafe.Pointer(unsafe.StringData(raw))) - uintptr(unsafe.Pointer(&value[0])); {
	case raw == "":
		return nil
	case at < uintptr(len(value)):
		return value[at:][:len(raw)]
	}
	return []byte(raw)
}
