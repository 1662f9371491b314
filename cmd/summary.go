package cmd

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"millrace/agent"
)

func printSummary(out io.Writer, a *agent.Agent, took time.Duration) error {
	summary := a.Summary()
	var text strings.Builder
	if len(summary.Buckets) > 0 {
		t := table{{"BUCKET", ">EVENTS", ">FILES", ">SIZE"}}
		for _, b := range summary.Buckets {
			t = append(t, []string{nearby(b.Destination), humanize.Comma(b.Events), humanize.Comma(b.Files), size(b.Bytes)})
		}
		text.WriteString(t.String() + "\n")
	}
	if len(summary.Rejects) > 0 {
		t := table{{"REJECTED FOR", "BY", ">EVENTS"}}
		for _, r := range summary.Rejects {
			t = append(t, []string{r.Reason, r.Component, humanize.Comma(r.Events)})
		}
		text.WriteString(t.String() + "\n")
	}
	fmt.Fprintf(&text, "Read %s events in %v: %s delivered, %s filtered, %s rejected.\n", humanize.Comma(summary.Read), took.Round(time.Millisecond),
		humanize.Comma(summary.Delivered), humanize.Comma(summary.Filtered), humanize.Comma(summary.Rejected))
	if summary.Rejected > 0 {
		fmt.Fprintf(&text, "To see the rejects: millrace rejects --state-dir %s\n", printable(nearby(a.Status().StateDir)))
	}
	_, err := io.WriteString(out, text.String())
	return err
}
