package parquet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"millrace/event"
	"millrace/sink/format"
)

// Reason labels the events that do not fit the columns.
const Reason = "column_mismatch"

// encoder takes one event at a time apart into a row's entries.
type encoder struct {
	*layout
	scalars scalars
	row     []byte

	value   []byte   // the scalar being written
	members []member // of the objects being read, innermost last
}

type member struct{ key, value []byte }

func find(members []member, key string) []byte {
	for i := range members {
		if string(members[i].key) == key {
			return members[i].value
		}
	}
	return nil
}

func (enc *encoder) encode(b *event.Batch, e *event.Event) error {
	enc.row, enc.members = enc.row[:0], enc.members[:0]
	for _, p := range enc.parents {
		p.members = p.members[:0]
		if object := b.Field(e, p.path); object != nil && object[0] == '{' {
			for key, value := range event.Members(object) {
				p.members = append(p.members, member{key, value})
			}
		}
	}
	for _, n := range enc.columns {
		if err := enc.column(n, b, e); err != nil {
			return err
		}
	}
	return nil
}

func (enc *encoder) column(n *node, b *event.Batch, e *event.Event) error {
	switch n.Part {
	case "":
		var value []byte
		if n.parent != nil {
			value = find(n.parent.members, n.key)
		}
		if value == nil {
			value = b.Field(e, n.path)
		}
		if value == nil { // a row of nulls would hide a body that has no fields at all
			if err := b.CheckJSON(e); err != nil {
				return format.Unfit{Reason: Reason, Detail: fmt.Sprintf("column %s needs JSON, and the body is %v", n.label, err)}
			} else if body := bytes.TrimSpace(b.Body(e)); body[0] != '{' && body[0] != '[' {
				return misfit(n, errType)
			}
		}
		return enc.json(n, value, 0)
	case partBody:
		return enc.scalar(n, b.Body(e), 0)
	case partTime:
		return enc.eventTime(n, e.Time)
	case partHeaders:
		for name, value := range b.Headers(e) {
			enc.members = append(enc.members, member{[]byte(name), value})
		}
		return enc.entries(n, 0, 0, enc.scalar)
	}
	if value, ok := b.Header(e, strings.TrimPrefix(n.Part, partHeader)); ok {
		return enc.scalar(n, value, 0)
	}
	enc.absent(n, 0, 0)
	return nil
}

func (enc *encoder) eventTime(n *node, ms int64) error {
	switch {
	case ms == event.NoTime:
		enc.absent(n, 0, 0)
	case n.Type.kind == kindBigint:
		return enc.scalar(n, strconv.AppendInt(make([]byte, 0, 20), ms, 10), 0)
	case inYears(ms/1000) != nil:
		return misfit(n, errRange)
	default:
		enc.value = enc.scalars.appendTime(enc.value[:0], ms*1000)
		enc.present(n, 0)
	}
	return nil
}

// json writes a value whose first entry in each leaf has the given repetition level.
func (enc *encoder) json(n *node, value []byte, repetition byte) error {
	start := len(enc.members)
	switch k := n.Type.kind; {
	case event.IsNull(value):
		enc.absent(n, repetition, n.defined-1)
		return nil
	case k < kindArray:
		text := event.Text(value)
		if len(text) < len(value)-len(`""`) && mangled(text, value) {
			return misfit(n, errText)
		}
		return enc.scalar(n, text, repetition)
	case k == kindArray && value[0] == '[':
		return enc.elements(n, value, repetition)
	case k == kindArray || value[0] != '{':
		return misfit(n, errType)
	}
	for key, inner := range event.Members(value) {
		if n.Type.kind == kindMap && mangled(key, value) {
			return misfit(n, errText)
		}
		enc.members = append(enc.members, member{key, inner})
	}
	if n.Type.kind == kindMap {
		return enc.entries(n, start, repetition, enc.json)
	}
	return enc.fields(n, value, start, repetition)
}

func (enc *encoder) elements(n *node, array []byte, repetition byte) error {
	empty := true
	for _, element := range event.Members(array) {
		if err := enc.json(n.children[0], element, repetition); err != nil {
			return err
		}
		empty, repetition = false, n.repeated
	}
	if empty {
		enc.absent(n, repetition, n.defined)
	}
	return nil
}

// fields writes a struct, whose members are those from start on.
func (enc *encoder) fields(n *node, object []byte, start int, repetition byte) error {
	members := enc.members[start:]
	for _, field := range n.children {
		var value []byte
		if field.keyed {
			value = find(members, field.Name)
		} else {
			value = field.path.In(object)
		}
		if err := enc.json(field, value, repetition); err != nil {
			return err
		}
	}
	enc.members = enc.members[:start]
	return nil
}

// entries writes a map of the members from start on. Readers refuse one that has a key twice.
func (enc *encoder) entries(n *node, start int, repetition byte, write func(*node, []byte, byte) error) error {
	members := enc.members[start:]
	if len(members) == 0 {
		enc.absent(n, repetition, n.defined)
	}
	slices.SortFunc(members, func(a, b member) int { return bytes.Compare(a.key, b.key) })
	for i, m := range members {
		if i > 0 && bytes.Equal(m.key, members[i-1].key) {
			return misfit(n, errTwice)
		}
		if err := enc.scalar(n.children[0], m.key, repetition); err != nil {
			return err
		}
		if err := write(n.children[1], m.value, repetition); err != nil {
			return err
		}
		repetition = n.repeated
	}
	enc.members = enc.members[:start]
	return nil
}

func (enc *encoder) scalar(n *node, text []byte, repetition byte) (err error) {
	if enc.value, err = enc.scalars.append(enc.value[:0], &n.Type, text); err != nil {
		return misfit(n, err)
	}
	enc.present(n, repetition)
	return nil
}

func (enc *encoder) present(n *node, repetition byte) {
	row := append(binary.AppendUvarint(enc.row, uint64(n.first)), repetition, n.defined)
	enc.row = append(binary.AppendUvarint(row, uint64(len(enc.value))), enc.value...)
}

// absent writes a null or an empty collection, which each leaf below must record.
func (enc *encoder) absent(n *node, repetition, definition byte) {
	for leaf := n.first; leaf < n.end; leaf++ {
		enc.row = append(binary.AppendUvarint(enc.row, uint64(leaf)), repetition, definition)
	}
}

// misfit does not quote the value: details reach the log, and the reject store has the body.
func misfit(n *node, cause error) error {
	name := kindNames[n.Type.kind]
	if n.Type.kind == kindDecimal {
		name = n.Type.String()
	}
	return format.Unfit{Reason: Reason, Detail: fmt.Sprintf("the value for %s (%s) %v; change the column's type, or correct the event", n.label, name, cause)}
}
