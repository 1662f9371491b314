package sql

import (
	"cmp"
	"time"

	"millrace/conf"
	"millrace/internal/database"
	"millrace/source"
)

func init() {
	source.Types.Register(source.Spec{
		Type:    "sql",
		Summary: "Reads a table of MySQL or PostgreSQL as JSON: a snapshot each day, its new rows, or its changed rows.",
		New:     func(o *conf.Options) source.Source { return New(o, 128<<10, configureTable(o)) },
	})
}

// The strategies.
const (
	full        = "full"
	incremental = "incremental"
	changed     = "changed"
)

type options struct {
	name, query      string
	strategy, column string
	key              []string
	schedule         schedule
	zone             *time.Location
	daysBack         day
	window, timeout  time.Duration
	maxRecent        int
	batchBytes       int
}

// configureTable declares the keys that say which table is read.
func configureTable(o *conf.Options) func(name, query string) Table {
	db := database.Configure(o)
	if !o.IsSet("url") {
		o.Errorf("url", "missing; add this key, as mysql://USER@HOST:PORT/NAME or postgres://USER@HOST:PORT/NAME")
	}
	return func(name, query string) Table {
		switch {
		case db == nil:
			return nil
		case query != "":
			return db.Result(query)
		}
		return db.Table(name)
	}
}

// New returns a source that reads what find gives for the keys table and query, in batches of about the given size.
func New(o *conf.Options, batchBytes int, find func(table, query string) Table) source.Source {
	table := o.String("table", "", "The table or view, as NAME or SCHEMA.NAME.")
	c := options{batchBytes: batchBytes, query: o.String("query", "", "A SELECT to read in place of `table`.")}
	if (table == "") == (c.query == "") {
		o.Errorf("table", "set either this key or query")
	}
	c.name = cmp.Or(o.String("name", "", "The `table` header, and what the position is kept under: a new name reads from the start. "+
		"The default is the value of `table`, or the word `query`."), table, "query")
	c.strategy = o.Choice("strategy", "A snapshot each day, the new rows, or the new and updated rows.", full, incremental, changed)
	c.column = o.String("column", "", "For `incremental`, a whole number or time that grows. For `changed`, the time of the row's last change.")
	c.key = o.List("key", "The columns that tell rows apart. The default is the table's primary key, or else `column`.")
	c.zone = o.Zone("timeZone", "The zone of `schedule`, of a snapshot's day, and of times that the database keeps without one.")
	c.schedule = conf.Typed(o, conf.Option{Key: "schedule", Type: "duration or cron",
		Meaning: "When to read: an interval, or five cron fields. The default is `1m`, which for `full` is the start of each day."}, parseSchedule)
	if c.schedule.cron == nil && c.schedule.interval == 0 {
		c.schedule.interval = time.Minute
	}
	c.schedule.zone = c.zone
	if o.Choice("snapshotDay", "For `full`, the day that a snapshot is filed under.", "today", "yesterday") == "yesterday" {
		c.daysBack = 1
	}
	c.window = o.Duration("lateCommitWindow", "5m", time.Second, "The longest that a row may take to become visible after it got its value of `column`.")
	c.maxRecent = int(o.Count("maxRecentRows", 50_000, "How many rows within that window are remembered. Further ones wait for it to pass."))
	c.timeout = o.Duration("timeout", "5m", time.Second, "A query that gives no batch of rows for this long is given up, and tried again.")
	c.check(o)
	return &reader{options: c, table: find(table, c.query)}
}

func (c *options) check(o *conf.Options) {
	if c.timeout == 0 {
		o.Errorf("timeout", "must be more than 0")
	}
	if c.strategy == full {
		if !o.IsSet("strategy") && c.column != "" {
			o.Errorf("strategy", "missing, though column is set; choose incremental or changed")
		}
		if c.schedule.interval > 24*time.Hour {
			o.Errorf("schedule", "with an interval a snapshot is taken each day; for fewer, give cron fields such as 0 2 * * MON")
		}
		o.Unused("A snapshot has every row.", "column", "key", "lateCommitWindow", "maxRecentRows")
		return
	}
	o.Unused("Only the strategy full takes snapshots.", "snapshotDay")
	if c.column == "" {
		o.Errorf("column", "missing; the strategy %s needs the column to follow", c.strategy)
	}
	if c.maxRecent == 0 {
		o.Errorf("maxRecentRows", "must be more than 0")
	}
	if c.strategy == changed && c.query != "" && len(c.key) == 0 {
		o.Errorf("key", "missing; a query has no primary key, so name the columns that tell its rows apart")
	}
}
