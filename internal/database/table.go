package database

import (
	"context"
	"encoding/json"
	"math"
	"slices"
	"strings"
)

// Table is a table, a view or the result of a query, to be read whole or in the order of a column.
type Table struct {
	*DB
	from    string
	isQuery bool
}

// Table returns the table or view NAME or SCHEMA.NAME.
func (db *DB) Table(name string) *Table { return &Table{DB: db, from: db.QuoteTable(name)} }

// Result returns the rows of a SELECT as a table.
func (db *DB) Result(query string) *Table {
	// The line break ends a comment.
	return &Table{DB: db, from: "(" + strings.TrimRight(query, "; \t\r\n") + "\n) AS q", isQuery: true}
}

// Describe returns the table's columns, and the names of those in its primary key if it has one.
func (t *Table) Describe(ctx context.Context) (columns []Column, key []string, err error) {
	rows, err := t.Stream(ctx, "SELECT * FROM "+t.from+" LIMIT 0")
	if err != nil {
		return nil, nil, err
	}
	if err := rows.Each(nil); err != nil || t.isQuery {
		return rows.columns, nil, err
	}
	statement, parameters := t.dialect.primaryKey(t.from)
	var parts [][][]byte
	about, err := t.Query(ctx, statement, parameters, func(values [][]byte) { parts = append(parts, values) })
	at := slices.IndexFunc(about, func(c Column) bool { return c.Name == "Column_name" })
	for i := 0; i < len(parts) && err == nil; i++ {
		key = append(key, "")
		err = json.Unmarshal(parts[i][at], &key[i])
	}
	return rows.columns, key, err
}

// Extent is what a column holds.
type Extent struct {
	Highest int64 // ordinal
	Empty   bool  // no row has one
	Strays  bool  // some rows have none, as with NULL or a zero date
}

// Extent looks at the ends of c, which an index makes quick.
func (t *Table) Extent(ctx context.Context, c Column) (Extent, error) {
	name := t.Quote(c.Name)
	marks, parameters := t.bounds(c, math.MinInt64)
	highest, err := t.first(ctx, name, name+" BETWEEN "+marks[0]+" AND "+marks[1]+" ORDER BY "+name+" DESC", parameters)
	if err != nil {
		return Extent{}, err
	}
	stray, err := t.first(ctx, name, name+" IS NULL OR "+name+" < "+marks[0]+" OR "+name+" > "+marks[1], parameters)
	extent := Extent{Empty: highest == nil, Strays: stray != nil}
	if err == nil && !extent.Empty {
		extent.Highest, err = c.Ordinal(highest)
	}
	return extent, err
}

func (t *Table) first(ctx context.Context, name, condition string, parameters []string) (value []byte, err error) {
	rows, err := t.Stream(ctx, "SELECT "+name+" FROM "+t.from+" WHERE "+condition+" LIMIT 1", parameters...)
	if err == nil {
		err = rows.Each(func(values [][]byte) { value = values[0] })
	}
	return value, err
}

// Cursor is the part of Rows that a reader of tables needs.
type Cursor interface {
	Columns() []Column
	Next() ([][]byte, error)
	Close()
}

// All returns every row, as of one moment.
func (t *Table) All(ctx context.Context) (Cursor, error) {
	return t.Stream(ctx, "SELECT * FROM "+t.from)
}

// From returns the rows whose c is the given ordinal or more, as of one moment and in that order.
func (t *Table) From(ctx context.Context, c Column, ordinal int64) (Cursor, error) {
	name := t.Quote(c.Name)
	marks, parameters := t.bounds(c, ordinal)
	return t.Stream(ctx, "SELECT * FROM "+t.from+" WHERE "+name+" BETWEEN "+marks[0]+" AND "+marks[1]+" ORDER BY "+name, parameters...)
}
