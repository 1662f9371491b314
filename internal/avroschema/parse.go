package avroschema

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// MaxSize is the longest schema, in bytes.
const MaxSize = 1 << 20

// definition is a schema's JSON in any of its forms: a name, a list or an object.
type definition = any

// Parse reads a schema's JSON.
func Parse(text []byte) (*Schema, error) {
	if len(text) > MaxSize {
		return nil, errors.New("it is longer than 1 MiB")
	}
	var tree definition
	var compact bytes.Buffer
	if json.Unmarshal(text, &tree) != nil || json.Compact(&compact, text) != nil {
		return nil, errors.New("it is not JSON") // which may be any file, so none of it is quoted
	}
	p := parser{named: map[string]*node{}}
	root := p.parse(tree, "")
	if p.err != nil {
		return nil, p.err
	}
	return &Schema{compact.String(), root}, nil
}

type parser struct {
	named map[string]*node
	err   error
}

func (p *parser) fail(format string, args ...any) { p.err = cmp.Or(p.err, fmt.Errorf(format, args...)) }

func (p *parser) parse(d definition, namespace string) *node {
	switch d := d.(type) {
	case string:
		n := cmp.Or(primitives[d], p.named[fullName(d, namespace)], p.named[d])
		if n == nil {
			p.fail("the type %.100q is not defined", d)
		}
		return n
	case []definition:
		return p.union(d, namespace)
	case map[string]definition:
		return p.object(d, namespace)
	}
	p.fail("a type is missing, or is not a name, a list or an object")
	return nil
}

func (p *parser) union(branches []definition, namespace string) *node {
	n, seen := &node{kind: union}, map[definition]bool{}
	for _, branch := range branches {
		part := p.parse(branch, namespace)
		var identity definition = part
		if object, ok := branch.(map[string]definition); ok && part != nil && part.kind == array {
			identity = object["type"]
		}
		if seen[identity] || part != nil && part.kind == union {
			p.fail("a union holds a union, or one type twice")
		}
		seen[identity], n.parts = true, append(n.parts, part)
	}
	return n
}

func (p *parser) object(d map[string]definition, namespace string) *node {
	typeName := field[string](p, d, "type")
	switch typeName {
	case "array":
		return &node{kind: array, parts: []*node{p.parse(d["items"], namespace)}}
	case "map":
		return &node{kind: array, parts: []*node{primitives["string"], p.parse(d["values"], namespace)}}
	case "record", "error", "enum", "fixed":
	default:
		return p.parse(typeName, namespace)
	}

	if own, ok := d["namespace"].(string); ok {
		namespace = own
	}
	n, name := &node{}, fullName(field[string](p, d, "name"), namespace)
	if p.named[name] != nil || primitives[name] != nil {
		p.fail("the type %.100q is defined twice", name)
	}
	p.named[name] = n
	switch typeName {
	case "enum":
		n.kind, n.most = number, int64(len(field[[]definition](p, d, "symbols")))-1
	case "fixed":
		size := field[float64](p, d, "size")
		if n.kind, n.size = fixed, int64(size); size < 0 || size != float64(int32(size)) {
			p.fail("the size of %.100q is not a whole number", name)
		}
	default:
		n.kind, n.parts = record, p.fields(field[[]definition](p, d, "fields"), name[:max(0, strings.LastIndexByte(name, '.'))])
	}
	return n
}

func (p *parser) fields(list []definition, namespace string) (parts []*node) {
	var names []string
	for _, item := range list {
		object, _ := item.(map[string]definition)
		names, parts = append(names, field[string](p, object, "name")), append(parts, p.parse(object["type"], namespace))
	}
	if slices.Sort(names); len(slices.Compact(names)) < len(list) {
		p.fail("a record has two fields of one name")
	}
	return parts
}

func field[T string | float64 | []definition](p *parser, object map[string]definition, key string) T {
	value, ok := object[key].(T)
	if !ok {
		p.fail("a %q is missing, or of the wrong type", key)
	}
	return value
}

func fullName(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}
