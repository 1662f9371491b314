package cmd

import (
	"errors"
	"fmt"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"millrace/internal/fsys"
	"millrace/internal/warehouse"
)

func compactCommand() *cobra.Command {
	var f placeFlags
	var targetText string
	c := &cobra.Command{
		Use:   "compact [PLACE]",
		Short: "Merge the small files of complete buckets",
		Long: `Merge the small files of each complete bucket. While files are swapped, the bucket
has no _SUCCESS, and a reader that does not wait for it may see some events twice. It is
safe to kill: run it again to finish. It needs twice the target size in $TMPDIR.`,
		Example: "  millrace compact hdfs://namenode:8020/logs/2024-03-05 --target-size 256MiB",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(c *cobra.Command, args []string) error {
			target, err := humanize.ParseBytes(targetText)
			if err != nil || target == 0 || target > 1<<40 {
				return errors.New("--target-size: expected a size such as 128MiB")
			}
			scratch, err := os.MkdirTemp("", "millrace-compact")
			if err != nil {
				return err
			}
			defer func() { _ = os.RemoveAll(scratch) }()
			var root *warehouse.Survey
			return f.eachBucket(c.Context(), args, func(w warehouse.Warehouse, dir string) (err error) {
				if root == nil {
					if root, err = w.Survey(c.Context()); err != nil {
						return err
					}
				}
				done, err := root.Compact(c.Context(), dir, int64(target), warehouse.Scratch{Disk: fsys.OS{}, Dir: scratch})
				if err != nil {
					return err
				}
				line := fmt.Sprintf("%s: %d files, now %d", dir, done.Before, done.After)
				if done.Skipped != "" {
					line += " (" + done.Skipped + ")"
				}
				_, err = fmt.Fprintln(c.OutOrStdout(), printable(line))
				return err
			})
		},
	}
	f.register(c)
	c.Flags().StringVar(&targetText, "target-size", "128MiB", "the largest merged file")
	return c
}
