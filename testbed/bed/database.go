package bed

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"
)

// Database is the service mysql or postgres. Its one daemon has the same name.
type Database struct {
	*Service
	Name, URL string
}

// EachDatabase runs a test on both, side by side, and returns when both are done.
func EachDatabase(t *testing.T, test func(*testing.T, *Database)) {
	t.Run("on", func(t *testing.T) {
		for _, name := range []string{"mysql", "postgres"} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t, &Database{Find(t, name), name, os.Getenv("TESTBED_" + strings.ToUpper(name))})
			})
		}
	})
}

// SQL runs statements through the server's own client, and returns what it prints.
func (d *Database) SQL(statements string) string { d.t.Helper(); return d.Ctl("sql", statements) }

// Table makes a table with the given columns and rows, and returns its new name.
func (d *Database) Table(columns, rows string) string {
	d.t.Helper()
	name := "t_" + strings.ToLower(rand.Text()[:10])
	d.SQL("CREATE TABLE " + name + " (" + columns + "); INSERT INTO " + name + " VALUES " + rows)
	return name
}
