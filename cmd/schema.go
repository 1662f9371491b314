package cmd

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/spf13/cobra"

	"millrace/sink/format/parquet"
)

func schemaCommand() *cobra.Command {
	var table parquet.Table
	var sink string
	var lines int
	c := &cobra.Command{
		Use:   "schema [SAMPLE]",
		Short: "Propose Parquet columns and a Hive table for a sample",
		Long: `Read JSON lines from a file, or from standard input, and print the sink's keys for
Parquet columns that hold them. After an empty line comes the Hive table that reads
those files. The types are only as good as the sample: look them over.`,
		Example: "  millrace schema app.log --table ods.shop_log --location /origin_data/shop/log",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(c *cobra.Command, args []string) error {
			if lines < 1 {
				return errors.New("--lines: expected 1 or more")
			}
			sample, err := openSample(c, args)
			if err != nil {
				return err
			}
			defer func() { _ = sample.Close() }()
			proposal, err := propose(sample, lines, c.ErrOrStderr())
			if err != nil {
				return err
			}
			columns := proposal.Columns(table.Partitions...)
			if len(columns) == 0 {
				return errors.New("the sample has no line that is a JSON object with keys; unpack it if it is compressed, or keep the default columns")
			}
			ddl, err := table.DDL(columns)
			if err != nil {
				return err
			}
			declared := make([]string, len(columns))
			for i, column := range columns {
				declared[i] = escapeProperty(column.String())
			}
			_, err = fmt.Fprint(c.OutOrStdout(), printable(fmt.Sprintf("%s.hdfs.fileType = Parquet\n%[1]s.hdfs.parquet.columns = \\\n  %s\n\n%s",
				sink, strings.Join(declared, ", \\\n  "), ddl)))
			return err
		},
	}
	c.Flags().StringVar(&sink, "sink", "a1.sinks.k1", "the `prefix` of the sink's keys")
	c.Flags().StringVar(&table.Name, "table", "events", "the table's `name`")
	c.Flags().StringVar(&table.Location, "location", "", "the `folder` that holds the partitions")
	c.Flags().StringSliceVar(&table.Partitions, "partition", []string{"dt"}, "the partition `columns`, as in hdfs.path = .../dt=%Y-%m-%d")
	c.Flags().IntVar(&lines, "lines", 100_000, "how many lines to read at most")
	return c
}

func propose(sample io.Reader, most int, notes io.Writer) (*parquet.Proposal, error) {
	var proposal parquet.Proposal
	var read, skipped int
	err := eachLine(sample, func(number int, line []byte) error {
		if read = number; len(line) > 0 && !proposal.Add(line) {
			skipped++
		}
		if read >= most {
			return errEnough
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return nil, fmt.Errorf("read the sample: %w", err)
	}
	if skipped > 0 {
		_, _ = fmt.Fprintf(notes, "passed over %d of %d lines, which are not JSON objects\n", skipped, read)
	}
	return &proposal, nil
}

// escapeProperty returns text as a configuration file must have it.
func escapeProperty(text string) string {
	var out strings.Builder
	for _, r := range strings.ReplaceAll(text, `\`, `\\`) {
		if unicode.IsPrint(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}
