package cmd

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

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
	sample, err := openSample(c, args)
	if err != nil {
		return err
	}
	defer func() { _ = sample.Close() }()
	if f.expect == "" {
		out := bufio.NewWriterSize(c.OutOrStdout(), 64<<10)
		err := f.rehearse(c, flushBeforeRead{sample, out}, func(line outcomeLine) error { return printJSON(out, line) })
		return cmp.Or(err, out.Flush())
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

// flushBeforeRead lets output be buffered, and still answers a typed line before it waits for the next.
type flushBeforeRead struct {
	in  io.Reader
	out *bufio.Writer
}

func (f flushBeforeRead) Read(p []byte) (int, error) {
	if err := f.out.Flush(); err != nil {
		return 0, err
	}
	return f.in.Read(p)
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
