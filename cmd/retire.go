package cmd

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"millrace/internal/warehouse"
)

func retireCommand() *cobra.Command {
	var f placeFlags
	c := &cobra.Command{
		Use:   "retire [ROOT] WRITER",
		Short: "Stop waiting for a host that is gone",
		Long: `Strike a writer off, so that it no longer holds buckets open. "millrace buckets" shows
the names. For a log host behind Kafka, pass a collector's configuration with -f.
If the host comes back it registers again, and what it had is delivered late.`,
		Example: "  millrace retire hdfs://namenode:8020/logs web-17.k3q7xw2abc-sink-k1",
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(c *cobra.Command, args []string) error {
			if len(args) == 1 && f.file == "" {
				return errors.New("name both the root and the writer, or pass -f FILE and the writer")
			}
			ctx, cancel := context.WithTimeout(c.Context(), 10*time.Minute)
			defer cancel()
			name, found := args[len(args)-1], false
			err := f.visit(ctx, args[:len(args)-1:len(args)-1], func(w warehouse.Warehouse, _ string) error {
				calendars, err := w.Calendars(ctx)
				for i := 0; i < len(calendars) && err == nil; i++ {
					var here bool
					here, err = calendars[i].Retire(ctx, name)
					found = found || here
				}
				return err
			})
			if plan, _ := f.load(); err == nil && !found && plan != nil {
				found, err = plan.Retire(ctx, name)
			}
			if err != nil {
				return err
			}
			if !found {
				return fmt.Errorf("there is no writer %q; `millrace buckets` shows the names, and one behind Kafka needs -f", name)
			}
			_, err = fmt.Fprintln(c.OutOrStdout(), printable(name), "is retired")
			return err
		},
	}
	f.register(c)
	return c
}
