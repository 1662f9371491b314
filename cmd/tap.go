package cmd

import (
	"errors"

	"github.com/spf13/cobra"

	"millrace/agent"
)

var errEnough = errors.New("the limit is reached")

func tapCommand() *cobra.Command {
	var t target
	var perSecond int
	var limit uint
	c := &cobra.Command{
		Use:   "tap [STAGE]",
		Short: "Print a sample of the events at a stage",
		Long: `Print a sample of events as JSON lines, as they leave a source (r1) or an
interceptor (r1.clean), or enter a channel (c1) or a sink (k1); "rejects" is the
rejected ones. The default is the first flow's last stage. A tap never slows a flow.`,
		Example: "  millrace tap r1.when --limit 5\n  millrace tap rejects",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(c *cobra.Command, stage []string) error {
			client, err := t.client(c)
			if err != nil {
				return err
			}
			if len(stage) == 0 {
				status, err := client.Status(c.Context())
				if err != nil {
					return err
				}
				if len(status.Flows) == 0 {
					return errors.New("the agent has no flow running")
				}
				components := status.Flows[0].Components
				stage = []string{components[len(components)-1].Name}
			}
			var printed uint
			err = client.Tap(c.Context(), stage[0], perSecond, func(s agent.Sample) error {
				err := printJSON(c.OutOrStdout(), sampleLine{s.Stage, s.File, s.Offset, s.Headers, bodyOf(s.Body)})
				if printed++; err == nil && printed == limit {
					return errEnough
				}
				return err
			})
			if errors.Is(err, errEnough) || c.Context().Err() != nil {
				return nil
			}
			return err
		},
	}
	t.register(c)
	c.Flags().IntVar(&perSecond, "rate", 10, "the most events a second")
	c.Flags().UintVar(&limit, "limit", 0, "exit after this many events (default: no limit)")
	return c
}

type sampleLine struct {
	Stage   string            `json:"stage"`
	File    string            `json:"file,omitempty"`
	Offset  int64             `json:"offset"`
	Headers map[string]string `json:"headers"`
	body
}
