package cmd

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"millrace/internal/warehouse"
)

func waitCommand() *cobra.Command {
	var f placeFlags
	var timeout time.Duration
	c := &cobra.Command{
		Use:   "wait BUCKET",
		Short: "Wait until a bucket is complete",
		Long: `Wait until every writer has delivered a bucket, which may have no events at all.
The exit status is 0 once it is complete, 2 after the timeout, 3 if it will never be
marked, and 1 on any other failure.`,
		Example: "  millrace wait hdfs://namenode:8020/logs/$(date -d yesterday +%F) --timeout 3h && hive -f nightly.sql",
		Args:    cobra.ExactArgs(1),
		RunE: func(c *cobra.Command, args []string) error {
			return f.visit(c.Context(), args, func(w warehouse.Warehouse, dir string) error {
				if dir == "" {
					return fmt.Errorf("%s is a root; name one of its buckets, which millrace buckets lists", w.Path)
				}
				if err := await(c.Context(), w, dir, time.Now().Add(timeout)); err != nil {
					return err
				}
				_, err := fmt.Fprintln(c.OutOrStdout(), printable(dir), "is complete")
				return err
			})
		},
	}
	f.register(c)
	c.Flags().DurationVar(&timeout, "timeout", 24*time.Hour, "how long to wait; 0 looks once")
	return c
}

// await looks again and again. A store that fails for a while does not end the wait.
func await(ctx context.Context, w warehouse.Warehouse, dir string, deadline time.Time) error {
	for pause := 100 * time.Millisecond; ; pause = min(pause*5/4, 15*time.Second) {
		b, err := w.Look(ctx, dir)
		switch over := !time.Now().Before(deadline); {
		case errors.Is(err, warehouse.ErrNever):
			return exitStatus{err, 3}
		case err == nil && b.State == warehouse.Complete, err != nil && over:
			return err
		case over && len(b.HeldBy) > 0:
			return exitStatus{fmt.Errorf("%s is still held open by %s", dir, holders(b)), 2}
		case over && b.End.After(time.Now()):
			return exitStatus{fmt.Errorf("%s does not end until %s", dir, b.End.Format(time.RFC3339)), 2}
		case over:
			return exitStatus{fmt.Errorf("%s is over, but no writer has marked it; see that one is running", dir), 2}
		}
		select {
		case <-time.After(min(pause, time.Until(deadline))):
		case <-ctx.Done():
			return errors.New("interrupted")
		}
	}
}
