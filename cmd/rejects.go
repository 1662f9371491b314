package cmd

import (
	"bufio"
	"errors"

	"github.com/spf13/cobra"

	"millrace/agent"
)

func rejectsCommand() *cobra.Command {
	var t target
	c := &cobra.Command{
		Use:   "rejects",
		Short: "List the rejected events",
		Long: `Print the rejected events as JSON lines, with the reason, the component, and the
file and offset that each came from. The agent may be running or stopped.`,
		Example: "  millrace rejects --state-dir out/.state | jq -r .reason | sort | uniq -c",
		Args:    cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			dirs, err := t.candidates()
			if err != nil {
				return err
			}
			dir, err := only(dirs)
			if err != nil {
				return err
			}
			out := bufio.NewWriter(c.OutOrStdout())
			err = agent.EachReject(dir, func(r agent.Reject) error {
				return printJSON(out, rejectLine{r.Time, r.Reason, r.Detail, r.Component, r.File, r.Offset, r.Headers, bodyOf(r.Body)})
			})
			return errors.Join(err, out.Flush())
		},
	}
	t.register(c)
	return c
}

type rejectLine struct {
	Time      string            `json:"time"`
	Reason    string            `json:"reason"`
	Detail    string            `json:"detail,omitempty"`
	Component string            `json:"component"`
	File      string            `json:"file"`
	Offset    int64             `json:"offset"`
	Headers   map[string]string `json:"headers,omitempty"`
	body
}
