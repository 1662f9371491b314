package sql

import (
	"errors"
	"slices"
	"time"

	"millrace/event"
	"millrace/event/jsonedit"
	"millrace/internal/database"
)

// pass is one query's rows on their way into batches.
type pass struct {
	database.Cursor
	shape
	labels [][]byte // what comes before each value in a body
	row    [][]byte // read, and not yet dealt with
	count  int64    // of the rows added to batches
}

// open makes a pass of what a Table's method returned.
func (s shape) open(rows database.Cursor, err error) (*pass, error) {
	if err != nil {
		return nil, err
	}
	if !slices.Equal(rows.Columns(), s.columns) {
		rows.Close()
		return nil, errors.New("the table was altered as the query began")
	}
	p := &pass{Cursor: rows, shape: s}
	for _, c := range s.columns {
		var label []byte
		if len(p.labels) > 0 {
			label = append(label, ',')
		}
		p.labels = append(p.labels, append(jsonedit.AppendString(label, c.Name), ':'))
	}
	return p, nil
}

// peek reads the next row into p.row, unless it is there. It reports whether there is one.
func (p *pass) peek() (more bool, err error) {
	if p.row == nil {
		p.row, err = p.Next()
	}
	return p.row != nil, err
}

func (p *pass) skip() { p.row = nil }

// take makes an event of p.row.
func (p *pass) take(b *event.Batch, at time.Time) {
	start := len(b.Data)
	b.Data = append(b.Data, '{')
	for i, value := range p.row {
		b.Data = append(append(b.Data, p.labels[i]...), value...)
	}
	b.Data = append(b.Data, '}')
	b.Add(start, len(b.Data), p.count).Time = at.UnixMilli()
	p.count++
	p.skip()
}
