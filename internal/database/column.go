package database

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"time"

	"millrace/event/jsonedit"
)

// Column is one column of a result.
type Column struct {
	Name string
	Type string // as the server calls it, such as VARCHAR or INT4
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

// encode turns what a driver gives into JSON on one line. Decimals keep their digits.
func (c Column) encode(cell any) []byte {
	var text []byte
	switch v := cell.(type) {
	case nil:
		return []byte("null")
	case time.Time:
		return jsonedit.AppendString(nil, c.formatTime(v))
	case string:
		text = []byte(v)
	case []byte:
		if text = v; c.is("BIT") {
			return new(big.Int).SetBytes(v).Append(nil, 10)
		}
	default:
		if f, ok := v.(float64); ok && c.is("FLOAT4") {
			v = float32(f) // or 0.1 would gain digits
		}
		if encoded, err := json.Marshal(v); err == nil {
			return encoded
		}
		text = fmt.Append(nil, v) // NaN and infinity
	}
	var compact bytes.Buffer
	switch {
	case c.IsBinary():
		text = base64.StdEncoding.AppendEncode(nil, text)
	case c.is("BPCHAR"):
		text = bytes.TrimRight(text, " ") // padding, which MySQL removes itself
	case (c.IsNumber() || c.is("JSON", "JSONB")) && json.Compact(&compact, text) == nil:
		return compact.Bytes()
	}
	return jsonedit.AppendString(nil, text)
}

func (c Column) formatTime(t time.Time) string {
	switch c.Type {
	case "DATE":
		return t.Format(time.DateOnly)
	case "TIMESTAMPTZ":
		return t.UTC().Format(time.RFC3339Nano)
	}
	return t.Format(time.DateTime + ".999999")
}
