package lookup

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"

	"millrace/component"
	"millrace/conf"
	"millrace/internal/database"
)

const (
	keysPerQuery = 10_000          // more than a batch has, unless its events are tiny
	startWait    = 3 * time.Second // the longest that a silent database delays a start
)

// databaseTable is a table or view, behind a cache.
type databaseTable struct {
	db      *database.DB
	name    string
	wanted  selection
	timeout time.Duration
	cache   *cache
	queries prometheus.Counter

	// One batch asks at a time, so that the next finds the same keys cached.
	turn    chan struct{}
	columns []database.Column // those wanted; nil until the database has confirmed them
}

func configureDatabase(o *conf.Options, wanted selection) *databaseTable {
	t := &databaseTable{
		db: database.Configure(o), wanted: wanted, turn: make(chan struct{}, 1),
		name:    o.String("table", "", "With `url`: the table or view, as NAME or SCHEMA.NAME."),
		timeout: o.Duration("timeout", "10s", time.Second, "A query that takes longer is given up, and tried again."),
		cache: newCache(
			o.Duration("cache.ttl", "10m", time.Second, "How long a row, or the lack of one, is remembered. 0 asks for every batch."),
			o.Count("cache.maxRows", 100_000, "How many keys are remembered. The least recently used go first.")),
	}
	if o.IsSet("url") && t.name == "" {
		o.Errorf("table", "missing; name the table or view to look in")
	}
	if t.timeout == 0 {
		o.Errorf("timeout", "must be more than 0")
	}
	return t
}

// Open refuses a table or column that does not exist. A database that is down only makes the flow wait.
func (t *databaseTable) Open(env component.Env) error {
	t.queries = env.Counter("lookup_queries", "Queries that a lookup sent for keys that were not in its cache.")
	t.db.Open()
	ctx, cancel := context.WithTimeout(context.Background(), min(startWait, t.timeout))
	defer cancel()
	err := t.describe(ctx)
	if _, misnamed := errors.AsType[*columnError](err); misnamed || errors.Is(err, database.ErrNoTable) {
		return errors.Join(err, t.Close())
	} else if err != nil {
		env.Log.Warn("the lookup table cannot be read yet; events will wait for it", "error", err)
	}
	return nil
}

func (t *databaseTable) Close() error { return t.db.Close() }

func (t *databaseTable) Probe(ctx context.Context) ([]string, error) {
	t.db.Open()
	ctx, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	if err := errors.Join(t.describe(ctx), t.Close()); err != nil {
		return nil, err
	}
	return []string{fmt.Sprintf("can read %s in %v, by %s (%s)", t.name, t.db, t.columns[0].Name, t.columns[0].Type)}, nil
}

// describe learns the true names and the types of the wanted columns.
func (t *databaseTable) describe(ctx context.Context) error {
	all, err := t.db.Query(ctx, "SELECT * FROM "+t.db.QuoteTable(t.name)+" LIMIT 0", nil, nil)
	if err != nil {
		return err
	}
	places, err := t.wanted.locate(database.Names(all))
	if err == nil && (all[places[0]].IsBinary() || all[places[0]].Type == "BIT") {
		err = errors.New("a binary column cannot be the key; look in a view that has it as text")
	}
	if err != nil {
		return fmt.Errorf("table %s in %v: %w", t.name, t.db, err)
	}
	for _, place := range places {
		t.columns = append(t.columns, all[place])
	}
	return nil
}

func (t *databaseTable) find(ctx context.Context, keys []string) ([]row, error) {
	rows, missing := make([]row, len(keys)), make(map[string]int, len(keys))
	for i, key := range keys {
		missing[key] = i
	}
	if t.cache.fill(rows, missing); len(missing) == 0 {
		return rows, nil
	}
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	t.cache.fill(rows, missing)
	for some := range slices.Chunk(slices.Sorted(maps.Keys(missing)), keysPerQuery) {
		found, err := t.fetch(ctx, some)
		if err != nil {
			t.columns = nil // the table may be another by the next try
			return nil, component.WithRemedy(err, "events wait until the lookup table can be read")
		}
		t.cache.add(some, found)
		for _, key := range some {
			rows[missing[key]] = found[key]
		}
	}
	return rows, nil
}

// fetch returns rows by their own keys. So a row that only the server thinks equal, as MySQL does 11 and '11x', is not used.
func (t *databaseTable) fetch(ctx context.Context, keys []string) (map[string]row, error) {
	if t.columns == nil {
		ctx, cancel := context.WithTimeout(ctx, t.timeout)
		defer cancel()
		if err := t.describe(ctx); err != nil {
			return nil, err
		}
	}
	found := map[string]row{}
	return found, t.narrow(ctx, slices.DeleteFunc(slices.Clone(keys), t.cannotMatch), found)
}

// cannotMatch knows the usual keys that a server would refuse.
func (t *databaseTable) cannotMatch(key string) bool {
	if column := t.columns[0]; column.IsNumber() {
		return strings.Trim(key, "-.0123456789") != "" || !json.Valid([]byte(key)) || column.IsInteger() && strings.Contains(key, ".")
	}
	return !utf8.ValidString(key) || strings.Contains(key, "\x00")
}

// narrow asks for keys, and works its way round any that the server refuses, so that one odd event cannot stop the flow.
func (t *databaseTable) narrow(ctx context.Context, keys []string, found map[string]row) error {
	if len(keys) == 0 {
		return nil
	}
	err := t.query(ctx, keys, "", found)
	switch half := len(keys) / 2; {
	case !errors.Is(err, database.ErrBadValue):
		return err
	case half > 0:
		if err := t.narrow(ctx, keys[:half], found); err != nil {
			return err
		}
		return t.narrow(ctx, keys[half:], found)
	}
	// If it fails with no row to read, the key is at fault and not the table's data.
	again := t.query(ctx, keys, " LIMIT 0", found)
	if errors.Is(again, database.ErrBadValue) {
		return nil
	}
	return cmp.Or(again, err)
}

func (t *databaseTable) query(ctx context.Context, keys []string, limit string, found map[string]row) error {
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i] = t.db.Quote(c.Name)
	}
	statement := fmt.Sprintf("SELECT %s FROM %s WHERE %s IN (%s)%s",
		strings.Join(names, ","), t.db.QuoteTable(t.name), names[0], t.db.Placeholders(len(keys)), limit)
	ctx, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	t.queries.Inc()
	_, err := t.db.Query(ctx, statement, keys, func(values [][]byte) {
		if key, ok := keyOf(values[0]); ok {
			found[string(key)] = found[string(key)].with(values[1:])
		}
	})
	return err
}
