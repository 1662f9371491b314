package parquet

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// Column is a column, or a field of a struct.
type Column struct {
	Name string
	Type Type
	// Path is a gjson path in the body, or in the struct's own value.
	Path string
	// Part, if set, is the part of the event that takes the place of Path, such as $time.
	Part string
}

// The parts of an event other than its JSON.
const (
	partTime    = "$time"
	partBody    = "$body"
	partHeaders = "$headers"
	partHeader  = "$header." // and a name
)

// Type is one of Hive's types.
type Type struct {
	kind             kind
	precision, scale int     // of a decimal
	element          *Type   // of an array, or a map's value
	fields           Columns // of a struct
}

type kind uint8

const (
	kindBoolean kind = iota
	kindTinyint
	kindSmallint
	kindInt
	kindBigint
	kindFloat
	kindDouble
	kindDecimal
	kindString
	kindBinary
	kindDate
	kindTimestamp
	kindArray
	kindMap
	kindStruct
)

var kindNames = strings.Fields("boolean tinyint smallint int bigint float double decimal string binary date timestamp array map struct")

// Columns is a table's columns, in order.
type Columns []Column

// String returns the columns as ParseColumns reads them.
func (cs Columns) String() string { return cs.join(", ", " ", Column.declare) }

// String returns the column as ParseColumns reads it.
func (c Column) String() string { return c.declare(" ") }

func (t Type) String() string { return t.text(Column.declare) }

// style writes a column, with a separator between its name and its type.
type style func(c Column, separator string) string

func (cs Columns) join(between, separator string, write style) string {
	texts := make([]string, len(cs))
	for i, c := range cs {
		texts[i] = write(c, separator)
	}
	return strings.Join(texts, between)
}

func (c Column) declare(separator string) string {
	switch text := c.Name + separator + c.Type.String(); {
	case c.Part != "":
		return text + " from " + c.Part
	case c.byName():
		return text
	case c.Path != "" && c.Path[0] != '$' && strings.IndexFunc(c.Path, endsWord) < 0:
		return text + " from " + c.Path
	default:
		return text + " from " + quote(c.Path)
	}
}

// byName reports whether the value is simply that of the key with the column's name.
func (c Column) byName() bool { return c.Part == "" && c.Path == gjson.Escape(c.Name) }

func (c Column) hive(separator string) string {
	return quote(c.Name) + separator + c.Type.text(Column.hive)
}

func quote(text string) string { return "`" + strings.ReplaceAll(text, "`", "``") + "`" }

func (t Type) text(write style) string {
	switch t.kind {
	case kindDecimal:
		return fmt.Sprintf("decimal(%d,%d)", t.precision, t.scale)
	case kindArray:
		return "array<" + t.element.text(write) + ">"
	case kindMap:
		return "map<string," + t.element.text(write) + ">"
	case kindStruct:
		return "struct<" + t.fields.join(", ", ":", write) + ">"
	}
	return kindNames[t.kind]
}
