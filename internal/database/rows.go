package database

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"strings"
)

// Rows is a result that is read as it arrives.
type Rows struct {
	result  *sql.Rows
	columns []Column
	cells   []any // each a *cell, in the form that Scan takes
	values  [][]byte
	explain func(error) error
	release func()
}

func (db *DB) newRows(ctx context.Context, result *sql.Rows, renamed map[string]string) (*Rows, error) {
	r := &Rows{result: result, explain: func(err error) error { return db.explain(ctx, err) }, release: func() {}}
	types, err := result.ColumnTypes()
	if err != nil {
		r.Close()
		return nil, r.explain(err)
	}
	for _, t := range types {
		name := strings.TrimPrefix(t.DatabaseTypeName(), "UNSIGNED ")
		column := Column{t.Name(), cmp.Or(renamed[name], name)}
		r.columns, r.cells = append(r.columns, column), append(r.cells, newCell(column))
	}
	r.values = make([][]byte, len(types))
	return r, nil
}

// Stream runs a statement in a read-only transaction, and so on one consistent view. The rows last as long as ctx.
// Unlike Query it gives MySQL's TIMESTAMP as an instant, whatever the server's zone.
func (db *DB) Stream(ctx context.Context, statement string, parameters ...string) (rows *Rows, err error) {
	ctx, cancel := context.WithCancel(ctx) // which also ends the transaction
	defer func() {
		if err != nil {
			cancel()
		}
	}()
	tx, err := db.pool.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return nil, db.explain(ctx, err)
	}
	var result *sql.Rows
	if _, err = tx.ExecContext(ctx, db.dialect.setUp); err == nil {
		result, err = tx.QueryContext(ctx, statement, arguments(parameters)...)
	}
	if err != nil {
		return nil, db.explain(ctx, err)
	}
	if rows, err = db.newRows(ctx, result, db.dialect.types); err != nil {
		return nil, err
	}
	rows.release = func() {
		// Closing a result reads the rest of it, so one that is cut short loses its connection instead.
		if rows.values == nil {
			_ = tx.Rollback() // it changed nothing
		}
		cancel()
	}
	return rows, nil
}

// Columns describes the values of each row.
func (r *Rows) Columns() []Column { return r.columns }

// Next returns the JSON text of the next row's values, which lasts until the call after. It returns
// nil and no error only once the server has said that the result is whole.
func (r *Rows) Next() ([][]byte, error) {
	if !r.result.Next() {
		if err := r.result.Err(); err != nil {
			return nil, r.explain(err)
		}
		r.values = nil
		return nil, nil
	}
	if err := r.result.Scan(r.cells...); err != nil {
		return nil, r.explain(err)
	}
	for i, c := range r.cells {
		r.values[i] = c.(*cell).json
	}
	return r.values, nil
}

// Each gives use a copy of each row, and closes r.
func (r *Rows) Each(use func(values [][]byte)) error {
	defer r.Close()
	for {
		values, err := r.Next()
		if values == nil {
			return err
		}
		kept := make([][]byte, len(values))
		for i, v := range values {
			kept[i] = bytes.Clone(v)
		}
		use(kept)
	}
}

// Close gives up what is left of the result.
func (r *Rows) Close() {
	r.release()
	_ = r.result.Close() // Next has reported what matters
}
