package parquet

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"millrace/event"
)

// A nested object with more keys than this is taken for a map. Further columns are left out.
const maxFields, maxColumns = 100, 1000

// Proposal works out columns that hold every body it is shown.
type Proposal struct{ root shape }

// shape is what the values seen at one place have in common.
type shape struct {
	class      byte   // 0 before any value, then that of the first, or mixed
	candidates []Type // that took every value, best first
	element    *shape // of an array
	keys       []string
	fields     map[string]*shape
	wide       bool // it has more keys than those
}

const mixed = '?'

// A quoted number stays a string: it is as likely an ID.
var candidates = map[byte][]Type{
	't': {{kind: kindBoolean}},
	'0': {{kind: kindBigint}, {kind: kindDecimal, precision: maxPrecision}, {kind: kindDouble}, {kind: kindDecimal, precision: maxPrecision, scale: 18}},
	'"': {{kind: kindDate}, {kind: kindTimestamp}, {kind: kindString}, {kind: kindBinary}},
}

// Add takes in a body, and reports whether it is a JSON object.
func (p *Proposal) Add(body []byte) bool {
	var b event.Batch
	if b.CheckJSON(b.Append(body, 0)) != nil {
		return false
	}
	if body = bytes.TrimSpace(body); body[0] != '{' {
		return false
	}
	p.root.add(body, 0)
	return true
}

func classOf(value []byte) byte {
	switch c := value[0]; c {
	case '{', '[', '"':
		return c
	case 't', 'f':
		return 't'
	}
	return '0'
}

func (s *shape) add(value []byte, depth int) {
	if event.IsNull(value) {
		return
	}
	if class := classOf(value); s.class == 0 {
		*s = shape{class: class, candidates: slices.Clone(candidates[class]), element: &shape{}, fields: map[string]*shape{}}
	} else if s.class != class {
		*s = shape{class: mixed}
	}
	switch {
	case depth > maxDepth && (s.class == '[' || s.class == '{'):
		*s = shape{class: mixed}
	case s.class == '[':
		for _, element := range event.Members(value) {
			s.element.add(element, depth+1)
		}
	case s.class == '{':
		for key, value := range event.Members(value) {
			s.addField(string(key), value, depth)
		}
	default:
		text := event.Text(value)
		_, numeric := parseNumber(text)
		s.candidates = slices.DeleteFunc(s.candidates, func(t Type) bool {
			_, err := scalars{zone: time.UTC}.append(nil, &t, text)
			whole := t.kind == kindBigint || t.kind == kindDecimal && t.scale == 0 // after 12.0 may come 12.5
			return err != nil || whole && bytes.ContainsAny(text, ".eE") || numeric && t.kind == kindTimestamp
		})
	}
}

func (s *shape) addField(key string, value []byte, depth int) {
	if s.fields[key] == nil {
		if len(s.keys) == maxColumns || depth > 0 && len(s.keys) == maxFields || !utf8.ValidString(key) {
			s.wide = true
			return
		}
		s.keys, s.fields[key] = append(s.keys, key), &shape{}
	}
	s.fields[key].add(value, depth+1)
}

// Columns returns the proposal, without the names that are taken, such as those of partitions.
// If the bodies have keys that it cannot list, it keeps the whole body too.
func (p *Proposal) Columns(taken ...string) Columns {
	names := nameSet{}
	for _, name := range taken {
		names.add(name)
	}
	columns := p.root.columns(names)
	if p.root.wide {
		columns = append(columns, Column{Name: names.add("body"), Type: Type{kind: kindBinary}, Part: partBody})
	}
	return columns
}

func (s *shape) columns(names nameSet) (columns Columns) {
	for _, key := range s.keys {
		columns = append(columns, Column{Name: names.add(key), Type: s.fields[key].dataType(), Path: gjson.Escape(key)})
	}
	return columns
}

func (s *shape) dataType() Type {
	text := Type{kind: kindString} // holds any JSON
	switch {
	case s.class == '[':
		return Type{kind: kindArray, element: new(s.element.dataType())}
	case s.class == '{' && (s.wide || len(s.keys) == 0):
		return Type{kind: kindMap, element: &text}
	case s.class == '{':
		return Type{kind: kindStruct, fields: s.columns(nameSet{})}
	case len(s.candidates) > 0:
		return s.candidates[0]
	}
	return text
}

type nameSet map[string]bool

// add returns a new valid name that is like key. It is in lower case, as Hive would make it.
func (set nameSet) add(key string) string {
	stem := strings.Map(func(r rune) rune {
		if inName(r) {
			return r
		}
		return '_'
	}, strings.ToLower(key))
	name := stem
	for n := 2; set[name] || name == ""; n++ {
		name = fmt.Sprintf("%s_%d", stem, n)
	}
	set[name] = true
	return name
}
