package database

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"time"
)

// An ordinal is a value by which rows are kept in order: a whole number itself, or a time as
// microseconds since 1970. A time with no zone counts as if it were in UTC.

// Ordinals returns the lowest and highest ordinal that a column of numbers or times can be asked for.
func (c Column) Ordinals() (lowest, highest int64) {
	if c.IsTime() {
		return time.Date(1000, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro(), time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro() - 1
	}
	return math.MinInt64, math.MaxInt64 - 1
}

// Ordinal reads the JSON text of one of the column's values.
func (c Column) Ordinal(value []byte) (n int64, err error) {
	if c.IsTime() {
		layout := time.DateTime
		if c.IsInstant() {
			layout = time.RFC3339
		}
		var t time.Time
		t, err = time.Parse(layout, string(bytes.Trim(value, `"`)))
		n = t.UnixMicro()
	} else {
		n, err = strconv.ParseInt(string(value), 10, 64)
	}
	if err != nil {
		return 0, fmt.Errorf("column %s holds %s, which is neither a time nor a whole number", c.Name, value)
	}
	return n, nil
}

// bounds returns the marks and parameters that stand for an ordinal of c, and for the highest.
func (db *DB) bounds(c Column, from int64) (marks [2]string, parameters []string) {
	lowest, highest := c.Ordinals()
	for i, n := range []int64{max(from, lowest), highest} {
		if marks[i] = db.dialect.placeholder(i + 1); c.IsTime() {
			parameters = append(parameters, time.UnixMicro(n).UTC().Format(wallLayout)+db.dialect.utc)
		} else { // or it would have to fit the column's own type, or be compared as a float
			marks[i], parameters = "CAST("+marks[i]+" AS "+db.dialect.bigInteger+")", append(parameters, strconv.FormatInt(n, 10))
		}
	}
	return marks, parameters
}
