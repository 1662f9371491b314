package database

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"millrace/event/jsonedit"
)

// Column is one column of a result.
type Column struct {
	Name string
	Type string // as the server calls it, such as VARCHAR or INT4
}

// Names returns the name of each column.
func Names(columns []Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

// IndexOf returns the place of name among a table's column names, or -1. Case counts only if it has to.
func IndexOf(names []string, name string) int {
	if at := slices.Index(names, name); at >= 0 {
		return at
	}
	return slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
}

// IsInteger reports whether the column holds only whole numbers.
func (c Column) IsInteger() bool {
	return c.is("TINYINT", "SMALLINT", "MEDIUMINT", "INT", "BIGINT", "YEAR", "INT2", "INT4", "INT8")
}

// IsNumber reports whether the column's values become JSON numbers.
func (c Column) IsNumber() bool {
	return c.IsInteger() || c.is("DECIMAL", "NUMERIC", "FLOAT", "DOUBLE", "FLOAT4", "FLOAT8")
}

// IsBinary reports whether the column's values become base64.
func (c Column) IsBinary() bool {
	return c.is("BINARY", "VARBINARY", "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB", "GEOMETRY", "BYTEA")
}

func (c Column) is(types ...string) bool { return slices.Contains(types, c.Type) }

// IsTime reports whether the column holds dates with a time of day.
func (c Column) IsTime() bool { return c.is("DATETIME", "TIMESTAMP") || c.IsInstant() }

// IsInstant reports whether the column's times have a zone, and so are given in UTC.
func (c Column) IsInstant() bool { return c.is(instantType) }

const (
	instantType = "TIMESTAMPTZ"
	wallLayout  = time.DateTime + ".999999"
)

// cell turns what a driver gives for one column into JSON on one line, in a buffer that it reuses.
type cell struct {
	Column
	fromText func(out, text []byte) []byte
	json     []byte
}

func newCell(c Column) *cell {
	fromText := jsonedit.AppendString[[]byte]
	switch {
	case c.IsBinary():
		fromText = func(out, text []byte) []byte {
			return append(base64.StdEncoding.AppendEncode(append(out, '"'), text), '"')
		}
	case c.is("BPCHAR"): // padded, which MySQL undoes itself
		fromText = func(out, text []byte) []byte { return jsonedit.AppendString(out, bytes.TrimRight(text, " ")) }
	case c.IsNumber():
		fromText = appendNumber
	case c.is("JSON", "JSONB"):
		fromText = appendJSON
	case c.IsInstant():
		fromText = appendInstant
	}
	return &cell{Column: c, fromText: fromText}
}

// Scan implements sql.Scanner.
func (c *cell) Scan(value any) error {
	out := c.json[:0]
	switch v := value.(type) {
	case nil:
		out = append(out, "null"...)
	case int64:
		out = strconv.AppendInt(out, v, 10)
	case bool:
		out = strconv.AppendBool(out, v)
	case time.Time:
		out = c.appendTime(out, v)
	case string:
		out = c.fromText(out, []byte(v))
	case []byte:
		if c.Type == "BIT" {
			out = new(big.Int).SetBytes(v).Append(out, 10)
		} else {
			out = c.fromText(out, v)
		}
	default:
		if f, ok := v.(float64); ok && c.is("FLOAT4") {
			v = float32(f) // or 0.1 would gain digits
		}
		if encoded, err := json.Marshal(v); err == nil {
			out = append(out, encoded...)
		} else { // NaN and infinity, spelled as PostgreSQL does for decimals
			out = jsonedit.AppendString(out, strings.NewReplacer("+", "", "Inf", "Infinity").Replace(fmt.Sprint(v)))
		}
	}
	c.json = out
	return nil
}

// appendNumber keeps a decimal's digits, but for the zeros that ZEROFILL puts in front.
func appendNumber(out, text []byte) []byte {
	for len(text) > 1 && text[0] == '0' && text[1] != '.' {
		text = text[1:]
	}
	if json.Valid(text) {
		return append(out, text...)
	}
	return jsonedit.AppendString(out, text)
}

func appendJSON(out, text []byte) []byte {
	if compact := bytes.NewBuffer(out); json.Compact(compact, text) == nil {
		return compact.Bytes()
	}
	return jsonedit.AppendString(out, text)
}

// appendInstant is for a time that the server gives as text, in UTC.
func appendInstant(out, text []byte) []byte {
	if t, err := time.Parse(wallLayout, string(text)); err == nil {
		return Column{Type: instantType}.appendTime(out, t)
	}
	return jsonedit.AppendString(out, text)
}

func (c Column) appendTime(out []byte, t time.Time) []byte {
	layout := wallLayout
	switch c.Type {
	case "DATE":
		layout = time.DateOnly
	case instantType:
		t, layout = t.UTC(), time.RFC3339Nano
	}
	return append(t.AppendFormat(append(out, '"'), layout), '"')
}
