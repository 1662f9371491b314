package cmd

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"millrace/agent"
)

func statusCommand() *cobra.Command {
	var t target
	var asJSON bool
	c := &cobra.Command{
		Use:   "status",
		Short: "Show how the running agents are doing",
		Long: `Show for each flow how far behind it is, what is staged, and the last error with
what to do about it. The exit status is 1 if no agent answers.`,
		Args: cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			width, _, _ := term.GetSize(int(os.Stdout.Fd())) // 0 for a pipe
			found, err := t.running(c)
			for i := 0; i < len(found) && err == nil; i++ {
				if asJSON {
					err = printJSON(c.OutOrStdout(), found[i])
				} else {
					_, err = io.WriteString(c.OutOrStdout(), strings.Repeat("\n", min(i, 1))+describe(found[i], width))
				}
			}
			return err
		},
	}
	t.register(c)
	c.Flags().BoolVar(&asJSON, "json", false, "print one JSON object for each agent")
	return c
}

func describe(status agent.Status, width int) string {
	text := agentLine(status) + fmt.Sprintf("config %s\nstate  %s\n", status.Config, status.StateDir) + wrap(reloadLines(status), width)
	for _, f := range status.Flows {
		t := table{{"  COMPONENT", "TYPE", ">IN", ">OUT", ">FILTERED", ">REJECTED", ">PENDING"}}
		for _, c := range f.Components {
			t = append(t, []string{marked(c), c.Type, humanize.Comma(c.EventsIn), humanize.Comma(c.EventsOut),
				humanize.Comma(c.Filtered), humanize.Comma(c.Rejected), pending(c)})
		}
		text += "\n" + wrap(flowLine(f), width) + t.String() + wrap(problemLines(f.Problem), width)
	}
	return printable(text)
}

func agentLine(status agent.Status) string {
	return fmt.Sprintf("agent  %s, version %s, pid %d, up %s\n", status.Agent, status.Version, status.PID, seconds(time.Since(status.Started).Seconds()))
}

func reloadLines(status agent.Status) string {
	if status.Reload == nil {
		return ""
	}
	return "The last reload was refused, so an older configuration is running.\n" + problemLines(status.Reload)
}

func flowLine(f agent.FlowStatus) string {
	state := f.State
	if state != agent.Running {
		state = strings.ToUpper(state)
	}
	behind := size(f.BehindBytes)
	if f.BehindEvents > 0 {
		behind = humanize.Comma(f.BehindEvents) + " records"
	}
	return fmt.Sprintf("flow %s: %s, behind by %s (%s), staged %s (%s events)\n",
		f.Name, state, behind, seconds(f.BehindSeconds), size(f.StagedBytes), humanize.Comma(f.StagedEvents))
}

// marked flags a failing component, whose counts alone may look healthy.
func marked(c agent.ComponentStatus) string {
	if c.Problem != nil && c.Problem.Ongoing {
		return "! " + c.Name
	}
	return "  " + c.Name
}

// wrap breaks lines between words and indents what it moves. A path stays whole, so that it can be copied.
func wrap(text string, width int) string {
	if width <= 0 {
		return text
	}
	var out strings.Builder
	for line := range strings.Lines(printable(text)) {
		row := line[:len(line)-len(strings.TrimLeft(line, " "))]
		indent := row + "  "
		for i, word := range strings.Fields(line) {
			switch {
			case i == 0:
				row += word
			case runewidth.StringWidth(row+" "+word) <= width:
				row += " " + word
			default:
				out.WriteString(row + "\n")
				row = indent + word
			}
		}
		out.WriteString(row + "\n")
	}
	return out.String()
}

func pending(c agent.ComponentStatus) string {
	switch {
	case c.PendingBytes == 0:
		return "-"
	case c.PendingSeconds < 1:
		return size(c.PendingBytes)
	}
	return size(c.PendingBytes) + ", " + seconds(c.PendingSeconds)
}

func problemLines(p *agent.Problem) string {
	if p == nil {
		return ""
	}
	cause := strings.ReplaceAll(p.Error, "\n", "\n    ")
	switch {
	case !p.Ongoing:
		return fmt.Sprintf("  last error, %s and now over: %s\n", humanize.Time(p.Since), cause)
	case p.Since.IsZero():
		return fmt.Sprintf("  error: %s\n  to do: %s\n", cause, p.Remedy)
	}
	return fmt.Sprintf("  error for %s: %s\n  to do: %s\n", seconds(time.Since(p.Since).Seconds()), cause, p.Remedy)
}
