// Package lookup is the interceptor that joins each event to a dimension table,
// in a database or in a file.
package lookup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"millrace/component"
	"millrace/conf"
	"millrace/event"
	"millrace/event/jsonedit"
	"millrace/interceptor"
	"millrace/interceptor/internal/fieldname"
	"millrace/internal/database"
)

func init() {
	interceptor.Types.Register(interceptor.Spec{
		Type:    "lookup",
		Summary: "Adds to a JSON body the columns of the row that one of its fields names, from MySQL, PostgreSQL, or a CSV or JSON Lines file.",
		New:     configure,
	})
}

// table is where rows come from.
type table interface {
	component.Component
	component.Prober
	// find returns the row of each key.
	find(ctx context.Context, keys []string) ([]row, error)
}

// row is what a table has for one key.
type row struct {
	values    [][]byte // JSON, in the order of the columns; nil for a miss
	ambiguous bool     // rows that differ have this key
}

// with returns r after one more row was found for its key.
func (r row) with(values [][]byte) row {
	return row{values, r.ambiguous || r.values != nil && !slices.EqualFunc(r.values, values, slices.Equal)}
}

// selection names the key column, and after it the columns to add.
type selection []string

// locate returns where each column is among a table's.
func (s selection) locate(actual []string) ([]int, error) {
	places := make([]int, len(s))
	for i, name := range s {
		if places[i] = database.IndexOf(actual, name); places[i] < 0 {
			return nil, &columnError{name, actual}
		}
	}
	return places, nil
}

type columnError struct {
	name   string
	actual []string
}

func (e *columnError) Error() string {
	return fmt.Sprintf("there is no column %q; the columns are %.60q", e.name, e.actual[:min(len(e.actual), 200)])
}

type join struct {
	table
	on           event.Path
	targets      []jsonedit.Path
	rejectMisses bool
	misses       prometheus.Counter
}

func configure(o *conf.Options) interceptor.Interceptor {
	key := o.Required("key", "The column that identifies a row.")
	j := &join{on: fieldname.Path(o, "on", cmp.Or(o.String("on", "", "The gjson path of the event's field that holds the key. Unset, the field named as `key` is."), key))}
	columns := o.RequiredList("columns", "The columns to add. Each becomes a field of its own name; `COLUMN:FIELD` gives it another.")
	into := conf.Typed(o, conf.Option{Key: "into", Type: "field", Meaning: "The object that gets those fields. Unset, the body itself."}, jsonedit.ParsePath)
	j.rejectMisses = o.Choice("onMiss", "With no row for the key, or no key: keep the event as it is, or reject it.", "keep", "reject") == "reject"

	wanted := selection{key}
	for _, entry := range columns {
		column, name, renamed := strings.Cut(entry, ":")
		target, err := jsonedit.PathOf(column), error(nil)
		if renamed {
			target, err = jsonedit.ParsePath(name)
		}
		if err != nil {
			o.Errorf("columns", "cannot use %q: %v", entry, err)
			continue
		}
		wanted, j.targets = append(wanted, column), append(j.targets, into.Join(target))
	}

	inDatabase, inFile := configureDatabase(o, wanted), configureFile(o, wanted)
	if o.IsSet("url") == o.IsSet("file") {
		o.Errorf("url", "name the table in one way: url and table, or file")
	}
	unused := []string{"file.charset"}
	if j.table = inDatabase; o.IsSet("file") {
		j.table, unused = inFile, []string{"table", "user", "password", "passwordFile", "timeout", "cache.ttl", "cache.maxRows"}
	}
	for _, key := range slices.DeleteFunc(unused, func(key string) bool { return !o.IsSet(key) }) {
		o.Warnf(key, "has no effect on this kind of table; remove it")
	}
	return j
}

func (j *join) Open(env component.Env) error {
	j.misses = env.Counter("lookup_misses", "Events for which a lookup found no row.")
	return j.table.Open(env)
}

// Status implements component.Reporter.
func (j *join) Status() component.Status {
	if reporter, ok := j.table.(component.Reporter); ok {
		return reporter.Status()
	}
	return component.Status{}
}

// Run implements component.Runner.
func (j *join) Run(ctx context.Context) {
	if runner, ok := j.table.(component.Runner); ok {
		runner.Run(ctx)
	}
}

// What an event has in place of the index of its key.
const noKey, overlongKey = -1, -2

func (j *join) Intercept(ctx context.Context, b *event.Batch) error {
	keys, indexes := j.keysOf(b)
	rows, err := j.find(ctx, keys)
	if err != nil {
		return err
	}
	var editor jsonedit.Editor
	edits, misses := make([]jsonedit.Edit, len(j.targets)), 0
	for i, index := range indexes {
		e := &b.Events[i]
		switch err := b.CheckJSON(e); {
		case err != nil:
			jsonedit.Reject(b, e, err)
		case index == overlongKey:
			b.Reject(e, "lookup_key_too_long", fmt.Sprintf("%v is over %d bytes", j.on, maxKeyLength))
		case index == noKey || rows[index].values == nil:
			if misses++; j.rejectMisses {
				b.Reject(e, "lookup_miss", fmt.Sprintf("no row for %v = %.100s", j.on, cmp.Or(string(b.Field(e, j.on)), "nothing")))
			}
		case rows[index].ambiguous:
			b.Reject(e, "lookup_ambiguous", fmt.Sprintf("different rows have the key %.100q; make the key unique", keys[index]))
		default:
			for k, target := range j.targets {
				edits[k] = jsonedit.Edit{Path: target, Value: rows[index].values[k]}
			}
			if err := editor.Apply(b, e, edits...); err != nil {
				jsonedit.Reject(b, e, err)
			}
		}
	}
	j.misses.Add(float64(misses))
	return nil
}

// keysOf returns the batch's distinct keys, and for each event the index of its own.
func (j *join) keysOf(b *event.Batch) (keys []string, indexes []int) {
	seen, indexes := map[string]int{}, make([]int, len(b.Events))
	for i := range b.Events {
		key, ok := keyOf(b.Field(&b.Events[i], j.on))
		switch index, known := seen[string(key)]; {
		case !ok:
			indexes[i] = noKey
		case len(key) > maxKeyLength:
			indexes[i] = overlongKey
		case known:
			indexes[i] = index
		default:
			indexes[i], keys = len(keys), append(keys, string(key))
			seen[keys[indexes[i]]] = indexes[i]
		}
	}
	return keys, indexes
}
