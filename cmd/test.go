package cmd

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"millrace/agent"
)

type testFlags struct {
	configFlags
	source, expect string
	headers        []string
}

func testCommand() *cobra.Command {
	var f testFlags
	c := &cobra.Command{
		Use:   "test -f FILE [SAMPLE]",
		Short: "Show what a configuration does to sample lines",
		Long: `Pass each line of SAMPLE, or of standard input, through a source's interceptors, and
print its outcome, headers, body and destination as a JSON line. No state is touched
and no sink is opened; a lookup does ask its database.

With --expect, compare with an earlier output instead, and exit 1 if they differ.
A key that is deleted from a line of that file is not compared.`,
		Example: "  millrace test -f agent.conf sample.log > expected.jsonl\n  millrace test -f agent.conf sample.log --expect expected.jsonl",
		Args:    cobra.MaximumNArgs(1),
		RunE:    f.run,
	}
	f.register(c)
	c.Flags().StringVar(&f.source, "source", "", "the `source` whose interceptors to use, if the agent has several")
	c.Flags().StringArrayVar(&f.headers, "header", nil, "give each line a header, as the source would: `NAME=VALUE`")
	c.Flags().StringVar(&f.expect, "expect", "", "the `file` of expected results")
	return c
}

type outcomeLine struct {
	Line    int               `json:"line"`
	Outcome string            `json:"outcome"`
	By      string            `json:"by,omitempty"`
	Reason  string            `json:"reason,omitempty"`
	Detail  string            `json:"detail,omitempty"`
	Headers map[string]string `json:"headers"`
	body
	Destination map[string]string `json:"destination,omitempty"`
}

func (f *testFlags) run(c *cobra.Command, args []string) error {
	var sample io.Reader
	if len(args) > 0 && args[0] != "-" {
		file, err := os.Open(args[0])
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		sample = file
	} else {
		sample = interruptible(c.Context(), c.InOrStdin())
	}
	if f.expect == "" {
		return f.rehearse(c, sample, func(line outcomeLine) error { return printJSON(c.OutOrStdout(), line) })
	}
	expected, err := readExpectations(f.expect, c.OutOrStdout())
	if err == nil {
		err = f.rehearse(c, sample, expected.compare)
	}
	if err != nil {
		return err
	}
	return expected.verdict()
}

// interruptible lets Ctrl-C end a read from a terminal.
func interruptible(ctx context.Context, in io.Reader) io.Reader {
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { _ = w.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(w, in)
		_ = w.CloseWithError(err)
	}()
	return r
}

func (f *testFlags) rehearse(c *cobra.Command, sample io.Reader, use func(outcomeLine) error) error {
	headers := map[string]string{}
	for _, header := range f.headers {
		name, value, ok := strings.Cut(header, "=")
		if headers[name] = value; !ok {
			return fmt.Errorf("--header %s has no value; write NAME=VALUE", header)
		}
	}
	plan, err := f.load()
	if err != nil {
		return err
	}
	log := slog.New(slog.NewTextHandler(c.ErrOrStderr(), nil))
	plan.LogProblems(log)
	rehearsal, err := plan.Rehearse(f.source, log)
	if err != nil {
		return err
	}
	err = eachLine(sample, func(number int, text []byte) error {
		outcomes, err := rehearsal.Try(c.Context(), text, headers)
		for _, o := range outcomes {
			err = errors.Join(err, use(outcomeLineOf(number, o)))
		}
		return errors.Join(err, c.Context().Err())
	})
	return errors.Join(err, rehearsal.Close())
}

func outcomeLineOf(number int, o agent.Outcome) outcomeLine {
	outcome := "delivered"
	if o.Reason != "" {
		outcome = "rejected"
	} else if o.By != "" {
		outcome = "filtered"
	}
	for name, place := range o.Destinations {
		o.Destinations[name] = nearby(place) // so that expected results hold in any checkout
	}
	return outcomeLine{number, outcome, o.By, o.Reason, o.Detail, o.Headers, bodyOf(o.Body), o.Destinations}
}

// eachLine calls use for each line of a text, without its line end or a byte-order mark.
func eachLine(text io.Reader, use func(number int, line []byte) error) error {
	lines := bufio.NewScanner(transform.NewReader(text, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, 64<<20)
	number := 1
	for ; lines.Scan(); number++ {
		if err := use(number, lines.Bytes()); err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("line %d: %w", number, err)
	}
	return nil
}
