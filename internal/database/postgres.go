package database

import (
	"context"
	"database/sql/driver"
	"errors"
	"maps"
	"net/url"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

var postgres = dialect{
	scheme: "postgres", port: "5432", quote: `"`,
	parameters: map[string]string{
		"ssl": "ssl", "sslmode": "sslmode", "sslrootcert": "sslrootcert", "sslcert": "sslcert", "sslkey": "sslkey",
		"currentschema": "search_path", "search_path": "search_path",
		"applicationname": "application_name", "application_name": "application_name",
	},
	placeholder: func(n int) string { return "$" + strconv.Itoa(n) },
	connector:   postgresConnector,
	code: func(err error) string {
		if e, ok := errors.AsType[*pgconn.PgError](err); ok {
			return e.Code
		}
		return ""
	},
	noTable:  []string{"42P01", "3F000"},
	badValue: []string{"22P02", "22003", "22007", "22008", "22009", "22021", "22023", "22P05"}, // text that the column's type or encoding cannot hold

	setUp:      "SET LOCAL DateStyle = ISO; SET LOCAL extra_float_digits = 3",
	bigInteger: "BIGINT", utc: "+00",
	primaryKey: func(table string) (string, []string) {
		return `SELECT attname AS "Column_name" FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY(indkey)
			WHERE indrelid = CAST($1 AS regclass) AND indisprimary ORDER BY attnum`, []string{table}
	},
}

func postgresConnector(a address, password func() (string, error)) (driver.Connector, error) {
	query := url.Values{"application_name": {"millrace"}, "client_encoding": {"UTF8"}}
	if a.parameters.Get("ssl") == "true" {
		query.Set("sslmode", "verify-full") // as in the JDBC driver
	}
	maps.Copy(query, a.parameters)
	query.Del("ssl")
	u := url.URL{Scheme: "postgres", User: url.User(a.user), Host: a.host, Path: "/" + a.name, RawQuery: query.Encode()}
	config, err := pgx.ParseConfig(u.String())
	if err != nil {
		return nil, err
	}
	// One round trip, and no prepared statement that a pooler or a changed table would spoil.
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	return stdlib.GetConnector(*config, stdlib.OptionBeforeConnect(func(_ context.Context, c *pgx.ConnConfig) error {
		given, err := password()
		if given != "" { // else PGPASSWORD or ~/.pgpass may have supplied one
			c.Password = given
		}
		return err
	})), nil
}
