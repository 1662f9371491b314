// Package avroschema reads an Avro schema, in order to check that bytes are one value of it.
package avroschema

import (
	"errors"
	"math"

	"millrace/internal/avrobin"
)

const maxDepth = 500

var (
	errTooComplex = errors.New("it is nested too deeply, or has too many empty parts")
	errExtraBytes = errors.New("bytes are left over after the value")
)

// Schema is a parsed schema. It is safe for concurrent use.
type Schema struct {
	text string
	root *node
}

// String returns the schema's JSON, without blanks.
func (s *Schema) String() string { return s.text }

type kind int

const (
	fixed  kind = iota // size bytes; also null, float and double
	number             // from least to most; also boolean and enum
	sized              // bytes and string
	record             // each of parts
	union              // one of parts
	array              // any number of parts, in blocks; also map
)

type node struct {
	kind        kind
	size        int64
	least, most int64
	parts       []*node
}

var primitives = map[string]*node{
	"null": {kind: fixed}, "float": {kind: fixed, size: 4}, "double": {kind: fixed, size: 8},
	"boolean": {kind: number, least: -1}, // the bytes 0 and 1 read as the numbers 0 and -1
	"int":     {kind: number, least: math.MinInt32, most: math.MaxInt32},
	"long":    {kind: number, least: math.MinInt64, most: math.MaxInt64},
	"bytes":   {kind: sized}, "string": {kind: sized},
}

// Check returns nil if data is exactly one value.
func (s *Schema) Check(data []byte) error {
	// Nulls take no bytes, so the data's length alone does not bound the work.
	c := checker{Reader: avrobin.Reader{Rest: data}, steps: 1<<16 + 64*len(data)}
	if c.value(s.root, 0); len(c.Rest) > 0 {
		return errExtraBytes
	}
	return c.Err
}

type checker struct {
	avrobin.Reader
	steps int
}

func (c *checker) value(n *node, depth int) {
	if c.steps--; c.steps < 0 || depth > maxDepth {
		c.Fail(errTooComplex)
	}
	if c.Err != nil {
		return
	}
	switch n.kind {
	case fixed:
		c.Fixed(n.size)
	case number:
		c.between(n.least, n.most)
	case sized:
		c.Fixed(c.between(0, math.MaxInt32))
	case record:
		c.each(n.parts, depth)
	case union:
		if i := c.between(0, int64(len(n.parts))-1); c.Err == nil {
			c.value(n.parts[i], depth+1)
		}
	case array:
		for range c.Items() {
			c.each(n.parts, depth)
		}
	}
}

func (c *checker) each(parts []*node, depth int) {
	for _, part := range parts {
		c.value(part, depth+1)
	}
}

// between also refuses a number that is padded out, which no writer makes and Java may misread.
func (c *checker) between(least, most int64) int64 {
	before := c.Rest
	n := c.Long()
	if size := len(before) - len(c.Rest); n < least || n > most || size > 1 && before[size-1] == 0 {
		c.Fail(avrobin.ErrMalformed)
	}
	return n
}
