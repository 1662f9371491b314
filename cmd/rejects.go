package cmd

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"millrace/agent"
)

func rejectsCommand() *cobra.Command {
	var t target
	var reason string
	var replay bool
	c := &cobra.Command{
		Use:   "rejects",
		Short: "List or replay the rejected events",
		Long: `Print the rejected events as JSON lines, as their source read them, with the reason,
the component, and the file and offset. The agent may be running or stopped.

With --replay they pass through the interceptors again, exactly once, and leave the
store. A running agent does that now, with the configuration that it has loaded; a
stopped one does it at its next start. What a source itself refused, such as the
beginning of a line that was too long, is never replayed.`,
		Example: "  millrace rejects --state-dir out/.state | jq -r .reason | sort | uniq -c\n" +
			"  sudo systemctl reload millrace && sudo millrace rejects --replay --reason lookup_miss",
		Args: cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			dirs, err := t.candidates()
			if err != nil {
				return err
			}
			dir, err := only(dirs)
			if err != nil {
				return err
			}
			if replay {
				return replayRejects(c.Context(), c.OutOrStdout(), dir, reason)
			}
			out := bufio.NewWriter(c.OutOrStdout())
			err = agent.EachReject(dir, func(r agent.Reject) error {
				if reason != "" && r.Reason != reason {
					return nil
				}
				return printJSON(out, rejectLine{r.Time, r.Reason, r.Detail, r.Component, r.File, r.Offset, r.Replayable, r.Headers, bodyOf(r.Body)})
			})
			return errors.Join(err, out.Flush())
		},
	}
	t.register(c)
	c.Flags().StringVar(&reason, "reason", "", "only those rejected for this `reason`")
	c.Flags().BoolVar(&replay, "replay", false, "pass them through the interceptors again")
	return c
}

type rejectLine struct {
	Time       string            `json:"time"`
	Reason     string            `json:"reason"`
	Detail     string            `json:"detail,omitempty"`
	Component  string            `json:"component"`
	File       string            `json:"file"`
	Offset     int64             `json:"offset"`
	Replayable bool              `json:"replayable"`
	Headers    map[string]string `json:"headers,omitempty"`
	body
}

func replayRejects(ctx context.Context, out io.Writer, dir, reason string) error {
	before, err := agent.CountRejects(dir)
	if err != nil {
		return err
	}
	if before.Held == 0 {
		_, err = fmt.Fprintln(out, "There are no rejects.")
		return err
	}
	if before.Replaying && reason != "" { // the store holds one request, and this one might be the narrower
		return errors.New("an earlier replay is unfinished, and this one would cancel it; let the agent finish it first, or leave out --reason to replay all")
	}
	if err := checkReason(dir, reason); err != nil {
		return err
	}
	client := agent.Client{StateDir: dir}
	running, err := client.Replay(ctx, reason)
	if err != nil {
		return err
	}
	if !running {
		_, err = fmt.Fprintln(out, "The agent is stopped. It will replay the rejects when it next starts.")
		return err
	}
	for tick, told := time.Tick(200*time.Millisecond), false; ; <-tick {
		status, statusErr := client.Status(ctx)
		now, err := agent.CountRejects(dir)
		switch {
		case err != nil:
			return err
		case !now.Replaying:
			_, err = fmt.Fprintf(out, "Replayed %s of %s rejects. The store now holds %s.\n",
				humanize.Comma(now.Replayed-before.Replayed), humanize.Comma(before.Held), humanize.Comma(now.Held))
			return err
		case statusErr != nil:
			return fmt.Errorf("stopped waiting: %w; the agent finishes the replay by itself, after a restart too", statusErr)
		case !told && slices.ContainsFunc(status.Flows, func(f agent.FlowStatus) bool { return f.State != agent.Running }):
			told = true
			_, _ = fmt.Fprintln(out, "A flow is held up; `millrace status` says why. The replay goes on if you interrupt this command.")
		}
	}
}

// checkReason refuses a misspelt reason, whose replay would do nothing but stand in the way of the right one.
func checkReason(dir, reason string) error {
	if reason == "" {
		return nil
	}
	others := map[string]bool{}
	err := agent.EachReject(dir, func(r agent.Reject) error {
		if r.Reason == reason {
			return errEnough
		}
		others[r.Reason] = true
		return nil
	})
	if err == nil { // only a whole reading shows that there is none
		return fmt.Errorf("no reject has the reason %q; the reasons are %s", reason, strings.Join(slices.Sorted(maps.Keys(others)), ", "))
	}
	return nil
}
