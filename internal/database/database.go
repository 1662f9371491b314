// Package database connects components to MySQL and PostgreSQL. It declares the
// keys that name a database, hides the dialects, and turns rows into JSON.
package database

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"millrace/component"
	"millrace/conf"
)

// dialect is how one kind of server differs from the other.
type dialect struct {
	scheme, port, quote string
	parameters          map[string]string // of a URL: from the lower-case name to the connector's
	placeholder         func(n int) string
	connector           func(a address, password func() (string, error)) (driver.Connector, error)
	code                func(error) string // the server's code for an error, or ""
	noTable, badValue   []string           // codes

	// For Stream and Table:
	setUp      string            // the statement that readies a session
	types      map[string]string // what that makes of some types
	bigInteger string            // the type to cast a 64-bit parameter to
	utc        string            // follows a time to say that it is in UTC
	// primaryKey asks for the Column_name of each part of a quoted table's primary key.
	primaryKey func(table string) (statement string, parameters []string)
}

// Errors of Query that trying again will not mend.
var (
	ErrNoTable  = errors.New("no such table")
	ErrBadValue = errors.New("a value does not fit its column")
)

// DB is one database. It connects when it is first asked, and again whenever it must.
type DB struct {
	address
	connector driver.Connector
	pool      *sql.DB
}

// Configure declares the keys of a database. It returns nil if url is unset or wrong.
func Configure(o *conf.Options) *DB {
	a := conf.Typed(o, conf.Option{Key: "url", Type: "secret", Secret: true,
		Meaning: "The database: `mysql://USER@HOST:PORT/NAME` or `postgres://…`, perhaps after `jdbc:`."}, parseURL)
	a.user = cmp.Or(o.String("user", "", "The user, in place of the URL's."), a.user)
	a.password = cmp.Or(o.Secret("password", "The password. Give it as `${env:NAME}`."), a.password)
	passwordFile := o.String("passwordFile", "", "A file that holds the password. It is read for each new connection.")
	password := func() (string, error) {
		if passwordFile == "" {
			return a.password, nil
		}
		text, err := os.ReadFile(passwordFile)
		return strings.TrimRight(string(text), "\r\n"), err
	}
	if a.dialect == nil {
		return nil
	}
	if _, err := password(); err != nil {
		o.Errorf("passwordFile", "%v", err)
	} else if passwordFile != "" && a.password != "" {
		o.Errorf("passwordFile", "a password is also given in password or in the URL; keep one of them")
	}
	if a.user == "" {
		o.Errorf("user", "missing; add this key, or put USER@ in the URL")
	}
	connector, err := a.dialect.connector(a, password)
	if err != nil {
		o.Errorf("url", "%v", err)
		return nil
	}
	return &DB{address: a, connector: connector}
}

// Open readies db for Query, without using the network.
func (db *DB) Open() {
	db.pool = sql.OpenDB(db.connector)
	db.pool.SetConnMaxIdleTime(time.Minute) // before a firewall forgets the connection
}

// Close undoes Open.
func (db *DB) Close() error { return db.pool.Close() }

// Quote returns a column's name as it goes into a statement.
func (db *DB) Quote(name string) string {
	q := db.dialect.quote
	return q + strings.ReplaceAll(name, q, q+q) + q
}

// QuoteTable is Quote for TABLE or SCHEMA.TABLE.
func (db *DB) QuoteTable(name string) string {
	if schema, table, qualified := strings.Cut(name, "."); qualified {
		return db.Quote(schema) + "." + db.Quote(table)
	}
	return db.Quote(name)
}

// Placeholders returns the marks for a statement's first n parameters, with commas between them.
func (db *DB) Placeholders(n int) string {
	marks := make([]string, n)
	for i := range marks {
		marks[i] = db.dialect.placeholder(i + 1)
	}
	return strings.Join(marks, ",")
}

// Query runs a statement, calls use with the JSON text of each row's values, and returns the result's columns.
func (db *DB) Query(ctx context.Context, statement string, parameters []string, use func(values [][]byte)) ([]Column, error) {
	result, err := db.pool.QueryContext(ctx, statement, arguments(parameters)...)
	if err != nil {
		return nil, db.explain(ctx, err)
	}
	rows, err := db.newRows(ctx, result, nil)
	if err != nil {
		return nil, err
	}
	return rows.columns, rows.Each(use)
}

func arguments(parameters []string) []any {
	all := make([]any, len(parameters))
	for i, p := range parameters {
		all[i] = p
	}
	return all
}

// explain says which database an error is from, and of what kind it is.
func (db *DB) explain(ctx context.Context, err error) error {
	if errors.Is(err, io.EOF) { // which a caller could take for the end of its input
		err = fmt.Errorf("the connection was lost: %s", err.Error())
	}
	switch code := db.dialect.code(err); {
	case slices.Contains(db.dialect.noTable, code):
		err = fmt.Errorf("%w: %w", ErrNoTable, err)
	case slices.Contains(db.dialect.badValue, code):
		err = fmt.Errorf("%w: %w", ErrBadValue, err)
	case errors.Is(context.Cause(ctx), context.DeadlineExceeded):
		err = fmt.Errorf("no answer in time: %w", err)
	case errors.Is(err, syscall.ECONNREFUSED):
		err = component.WithRemedy(err, "see that the server is running, and check the host and port in url")
	}
	return fmt.Errorf("%v: %w", db, err)
}
