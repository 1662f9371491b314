package cmd

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"

	_ "millrace/cmd/builtin"
	"millrace/testbed/rig"
)

func TestTypedLineIsAnsweredBeforeTheNext(t *testing.T) {
	h := rig.New(t).Configure(rig.MainJob)
	stdin, keyboard := io.Pipe()
	screen, stdout := io.Pipe()
	root, done := Root(), make(chan error)
	root.SetArgs([]string{"test", "-f", h.Config})
	root.SetIn(stdin)
	root.SetOut(stdout)
	go func() { done <- root.ExecuteContext(t.Context()) }()
	_, err := io.WriteString(keyboard, "not JSON\n")
	rig.Must(t, err)
	answer, err := bufio.NewReader(screen).ReadString('\n')
	rig.Must(t, errors.Join(err, keyboard.Close(), <-done))
	rig.Contains(t, answer, `"outcome":"rejected"`)
}

func TestInterruptEndsSchemasWaitForInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stdin, keyboard := io.Pipe()
		defer func() { _ = keyboard.Close() }()
		ctx, interrupt := context.WithCancel(t.Context())
		interrupt()
		root := Root()
		root.SetArgs([]string{"schema"})
		root.SetIn(stdin)
		if err := root.ExecuteContext(ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}

func TestSchemaReadsNoMoreThanItsLimit(t *testing.T) {
	var notes strings.Builder
	proposal, err := propose(strings.NewReader("\ufeff{\"a\":1}\nplain\n{\"b\":1}\n"), 2, &notes)
	rig.Must(t, err)
	if columns := proposal.Columns(); len(columns) != 1 {
		t.Errorf("got %v", columns)
	}
	rig.Contains(t, notes.String(), "1 of 2 lines")
}

func TestSchemaNeedsALine(t *testing.T) {
	rig.Contains(t, millrace(t, "schema", "--lines", "0", "app.log"), "--lines: expected 1 or more")
}
