// Package jsonedit sets and deletes fields of a JSON body. It never decodes the
// body, so all other bytes stay as they were: key order, spacing, long ids and decimals.
package jsonedit

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"millrace/event"
)

// Edit is one change to a body.
type Edit struct {
	Path  Path
	Value []byte // one valid JSON value; nil deletes the field
}

// Editor holds the buffers that editing needs. The zero value is ready, for one goroutine.
type Editor struct{ buffers [2][]byte }

// Apply makes the edits to e's body, in order. After an error e is as it was.
//
// A new field goes last in its object, and missing or null parents become objects.
// If a key is repeated, every one is edited, since readers differ on which counts.
func (ed *Editor) Apply(b *event.Batch, e *event.Event, edits ...Edit) error {
	if len(edits) == 0 {
		return nil
	}
	if err := b.CheckJSON(e); err != nil {
		return err
	}
	body := b.Body(e)
	for i, edit := range edits {
		start, end := skipSpace(body, 0), trimSpace(body, len(body))
		out, value := append(ed.buffers[i%2][:0], body[:start]...), body[start:end]
		first := edit.Path.keys[0]
		touched := slices.ContainsFunc(edits[:i], func(earlier Edit) bool { return earlier.Path.keys[0] == first })
		var err error
		if value[0] == '{' && !touched && first != "" && b.Field(e, edit.Path.first) == nil {
			out = appendExtended(out, value, edit.Path.keys, edit.Value) // the shared scan spares us one
		} else if out, err = appendEdited(out, value, edit.Path.keys, edit.Value); err != nil {
			return fmt.Errorf("cannot set %v: %w", edit.Path, err)
		}
		body = append(out, body[end:]...)
		ed.buffers[i%2] = body
	}
	if !bytes.Equal(body, b.Body(e)) {
		b.SetBody(e, body)
	}
	return nil
}

// Reject rejects e for an error of Apply or of CheckJSON, under the reason that all interceptors use for it.
func Reject(b *event.Batch, e *event.Event, err error) {
	switch {
	case errors.Is(err, event.ErrNotJSON):
		b.Reject(e, "invalid_json", err.Error())
	case errors.Is(err, event.ErrTooDeep):
		b.Reject(e, "json_too_deep", err.Error())
	default:
		b.Reject(e, "cannot_set_field", err.Error())
	}
}

// appendEdited appends value, with what lies at keys replaced or, if replacement is nil, left out.
func appendEdited(out, value []byte, keys []string, replacement []byte) (_ []byte, err error) {
	switch isContainer := value[0] == '{' || value[0] == '['; {
	case len(keys) == 0 || value[0] == 'n' && replacement != nil:
		return appendNested(out, keys, replacement), nil
	case !isContainer && replacement == nil:
		return append(out, value...), nil
	case !isContainer:
		return nil, fmt.Errorf("the value that would hold %q is not an object", keys[0])
	}
	start, copied, found, kept := len(out), skipSpace(value, 1), false, false
	out = append(out, value[:copied]...)
	for index, it := range items(value) {
		named := it.key == nil && strconv.Itoa(index) == keys[0] || it.key != nil && string(event.Text(it.key)) == keys[0]
		separator := value[copied:it.start]
		found, copied = found || named, it.end
		if named && len(keys) == 1 && replacement == nil {
			continue
		}
		if kept {
			out = append(out, separator...)
		}
		if kept = true; !named {
			out = append(out, value[it.start:it.end]...)
		} else if out, err = appendEdited(append(out, value[it.start:it.value]...), value[it.value:it.end], keys[1:], replacement); err != nil {
			return nil, err
		}
	}
	switch {
	case found || replacement == nil:
		return append(out, value[copied:]...), nil
	case value[0] == '[':
		return nil, fmt.Errorf("the array has no element %q", keys[0])
	}
	return appendExtended(out[:start], value, keys, replacement), nil
}

// appendExtended is appendEdited for an object that lacks keys[0].
func appendExtended(out, object []byte, keys []string, replacement []byte) []byte {
	if replacement == nil {
		return append(out, object...)
	}
	end := trimSpace(object, len(object)-1)
	if out = append(out, object[:end]...); end > 1 {
		out = append(out, ',')
	}
	out = append(AppendString(out, keys[0]), ':')
	return append(appendNested(out, keys[1:], replacement), object[end:]...)
}

// appendNested appends value inside one new object for each key.
func appendNested(out []byte, keys []string, value []byte) []byte {
	for _, key := range keys {
		out = append(AppendString(append(out, '{'), key), ':')
	}
	out = append(out, value...)
	for range keys {
		out = append(out, '}')
	}
	return out
}

// AppendString appends text as a JSON string. It escapes only what it must, so bytes that are not UTF-8 survive.
func AppendString[T string | []byte](out []byte, text T) []byte {
	out = append(out, '"')
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c == '\n':
			out = append(out, `\n`...)
		case c < ' ':
			out = fmt.Appendf(out, `\u%04x`, c)
		default:
			out = append(out, c)
		}
	}
	return append(out, '"')
}
