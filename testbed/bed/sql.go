package bed

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

// Engine runs SQL until the test ends.
type Engine struct {
	t          testing.TB
	statements *json.Encoder
	replies    *json.Decoder
}

// Spark starts Spark with an empty Hive metastore. It returns at once; the first query waits.
func Spark(t testing.TB) *Engine { t.Helper(); return startEngine(t, "spark") }

// DuckDB starts DuckDB with an empty database.
func DuckDB(t testing.TB) *Engine { t.Helper(); return startEngine(t, "duckdb") }

func startEngine(t testing.TB, name string) *Engine {
	t.Helper()
	var log bytes.Buffer
	cmd := Find(t, "spark").command("sql", name)
	cmd.Stderr = &log
	statements, inErr := cmd.StdinPipe()
	replies, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		t.Fatalf("start %s: %v", name, err)
	}
	t.Cleanup(func() {
		if err := errors.Join(statements.Close(), cmd.Wait()); err != nil {
			t.Errorf("%s: %v\n%s", name, err, &log)
		}
	})
	return &Engine{t, json.NewEncoder(statements), json.NewDecoder(replies)}
}

// Query fails the test on an error. It returns a line for each row, with | between the values.
func (e *Engine) Query(statement string) string {
	e.t.Helper()
	var reply struct {
		Rows  [][]string
		Error string
	}
	if err := errors.Join(e.statements.Encode(statement), e.replies.Decode(&reply)); err != nil || reply.Error != "" {
		e.t.Fatalf("%s: %v %.3000s", statement, err, reply.Error)
	}
	lines := make([]string, len(reply.Rows))
	for i, row := range reply.Rows {
		lines[i] = strings.Join(row, "|")
	}
	return strings.Join(lines, "\n")
}
