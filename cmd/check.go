package cmd

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"millrace/agent"
)

func checkCommand() *cobra.Command {
	var f configFlags
	var connect bool
	c := &cobra.Command{
		Use:   "check -f FILE",
		Short: "Check a configuration",
		Long: `Check a configuration without touching its state. Each problem is shown with its
line, its key and the likely fix. The exit status is 0, perhaps with warnings, or 1.

With --connect, also try each dependency: read the logs, log in, and write to the
path. Run it as the user that the agent runs as.`,
		Example: "  sudo -u millrace millrace check -f /etc/millrace/millrace.conf --connect",
		Args:    cobra.NoArgs,
		RunE:    func(c *cobra.Command, _ []string) error { return f.check(c, connect) },
	}
	f.register(c)
	c.Flags().BoolVar(&connect, "connect", false, "also try the logs, the login and the destination")
	return c
}

func (f *configFlags) check(c *cobra.Command, connect bool) error {
	plan, err := f.load()
	if err != nil {
		return err
	}
	say := func(format string, args ...any) {
		_, _ = fmt.Fprintln(c.OutOrStdout(), printable(fmt.Sprintf(format, args...)))
	}
	for _, note := range f.jvm.notes {
		say("note: %s", note)
	}
	for _, problem := range plan.Problems {
		say("%v", problem)
	}
	if connect {
		ctx, cancel := context.WithTimeout(c.Context(), time.Minute)
		defer cancel()
		plan.Probe(ctx, func(found agent.Finding) {
			say("%s", strings.Join(append([]string{found.Component}, found.Facts...), "\n  "))
			if found.Err != nil {
				say("  FAILED: %v", found.Err)
				err = errors.New("the configuration is valid, but a dependency failed")
			}
		})
	}
	if err == nil {
		say("%s: agent %s is OK", f.file, plan.Name)
	}
	return err
}
