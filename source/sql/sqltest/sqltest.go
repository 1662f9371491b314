// Package sqltest is a table in memory for the sql source, with rows that commit late.
package sqltest

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"millrace/conf"
	"millrace/internal/database"
	"millrace/source"
	"millrace/source/sql"
)

// Table implements sql.Table for use by one goroutine. Its first column is its primary key.
type Table struct {
	Columns []database.Column
	// Fault is asked before each query and each row.
	Fault func() error

	versions []version
}

type version struct {
	commit time.Time
	values []string
}

// New returns an empty table with columns such as "id BIGINT".
func New(columns ...string) *Table {
	t := &Table{Fault: func() error { return nil }}
	for _, c := range columns {
		name, kind, _ := strings.Cut(c, " ")
		t.Columns = append(t.Columns, database.Column{Name: name, Type: kind})
	}
	return t
}

// Source returns a source that reads t in batches of two or three rows.
func (t *Table) Source(o *conf.Options) source.Source {
	return sql.New(o, 60, func(string, string) sql.Table { return t })
}

// Put inserts or updates a row, given as JSON values, and commits after a delay. It returns the event that the row makes.
func (t *Table) Put(delay time.Duration, values ...string) string {
	t.versions = append(t.versions, version{time.Now().Add(delay), values})
	fields := make([]string, len(values))
	for i, v := range values {
		fields[i] = strconv.Quote(t.Columns[i].Name) + ":" + v
	}
	return "{" + strings.Join(fields, ",") + "}"
}

func (t *Table) visible() (rows [][]string) {
	latest := map[string][]string{}
	for _, v := range t.versions {
		if !v.commit.After(time.Now()) {
			latest[v.values[0]] = v.values
		}
	}
	for _, key := range slices.Sorted(maps.Keys(latest)) {
		rows = append(rows, latest[key])
	}
	return rows
}

func (t *Table) String() string { return "memory" }
func (t *Table) Open()          {}
func (t *Table) Close() error   { return nil }

func (t *Table) Describe(context.Context) ([]database.Column, []string, error) {
	return t.Columns, []string{t.Columns[0].Name}, t.Fault()
}

func (t *Table) ordinal(c database.Column, row []string) (int64, error) {
	return c.Ordinal([]byte(row[slices.Index(t.Columns, c)]))
}

func (t *Table) Extent(_ context.Context, c database.Column) (database.Extent, error) {
	extent := database.Extent{Empty: true}
	for _, row := range t.visible() {
		if n, err := t.ordinal(c, row); err != nil {
			extent.Strays = true
		} else if extent.Empty || n > extent.Highest {
			extent.Empty, extent.Highest = false, n
		}
	}
	return extent, t.Fault()
}

func (t *Table) All(context.Context) (database.Cursor, error) {
	return &cursor{t, t.visible()}, t.Fault()
}

func (t *Table) From(_ context.Context, c database.Column, from int64) (database.Cursor, error) {
	rows := slices.DeleteFunc(t.visible(), func(row []string) bool {
		n, err := t.ordinal(c, row)
		return err != nil || n < from
	})
	if len(t.versions)%2 == 0 { // a database keeps ties in no set order
		slices.Reverse(rows)
	}
	slices.SortStableFunc(rows, func(a, b []string) int {
		x, _ := t.ordinal(c, a)
		y, _ := t.ordinal(c, b)
		return cmp.Compare(x, y)
	})
	return &cursor{t, rows}, t.Fault()
}

type cursor struct {
	table *Table
	rows  [][]string
}

func (c *cursor) Columns() []database.Column { return c.table.Columns }
func (c *cursor) Close()                     {}

func (c *cursor) Next() (values [][]byte, err error) {
	if err := c.table.Fault(); err != nil || len(c.rows) == 0 {
		return nil, err
	}
	for _, v := range c.rows[0] {
		values = append(values, []byte(v))
	}
	c.rows = c.rows[1:]
	return values, nil
}
