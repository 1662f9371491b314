package sql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"millrace/component"
	"millrace/internal/database"
)

// shape is a table's columns, and which of them the options mean.
type shape struct {
	columns  []database.Column
	order    database.Column
	orderAt  int
	keyNames []string
	keyAt    []int
}

// describe asks the database for the table's shape, and checks the options against it.
func (r *reader) describe(ctx context.Context) (s shape, err error) {
	if s.columns, s.keyNames, err = r.table.Describe(ctx); err != nil {
		return s, err
	}
	names := database.Names(s.columns)
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			return s, component.WithRemedy(fmt.Errorf("two columns are called %s", name), "rename one with AS")
		}
	}
	if r.strategy == full {
		return s, nil
	}
	if s.orderAt, err = s.find(r.column); err != nil {
		return s, err
	}
	s.order = s.columns[s.orderAt]
	const convert = "choose another column, or convert this one in a query"
	switch isWhole := s.order.IsInteger() || s.order.Type == "DECIMAL" || s.order.Type == "NUMERIC"; {
	case s.order.IsTime():
	case r.strategy == changed:
		return s, component.WithRemedy(fmt.Errorf("column %s is %s, and must be a date with a time of day", s.order.Name, s.order.Type), convert)
	case !isWhole:
		return s, component.WithRemedy(fmt.Errorf("column %s is %s, and must be a whole number or a date with a time of day", s.order.Name, s.order.Type), convert)
	}
	if len(r.key) > 0 {
		s.keyNames = r.key
	} else if len(s.keyNames) == 0 && s.order.IsTime() {
		return s, component.WithRemedy(fmt.Errorf("there is no primary key to tell apart rows with the same %s", s.order.Name), "set key to some of: %s", listOf(s.columns))
	} else if len(s.keyNames) == 0 {
		s.keyNames = []string{s.order.Name}
	}
	for _, name := range s.keyNames {
		at, err := s.find(name)
		if err != nil {
			return s, err
		}
		s.keyAt = append(s.keyAt, at)
	}
	return s, nil
}

// find returns the place of the column that has this name, or else has it in another case.
func (s *shape) find(name string) (int, error) {
	at := database.IndexOf(database.Names(s.columns), name)
	if at < 0 {
		return at, component.WithRemedy(fmt.Errorf("there is no column %s", name), "choose from: %s", listOf(s.columns))
	}
	return at, nil
}

func listOf(columns []database.Column) string { return strings.Join(database.Names(columns), ", ") }

func straysIn(extent database.Extent, c database.Column) error {
	if !extent.Strays {
		return nil
	}
	return component.WithRemedy(fmt.Errorf("rows are left out because their %s is NULL or out of range, as a zero date is", c.Name),
		"give them a present value, or read a query that uses COALESCE or leaves them out")
}
