package cmd

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"millrace/internal/warehouse"
)

func bucketsCommand() *cobra.Command {
	var f placeFlags
	var asJSON bool
	c := &cobra.Command{
		Use:     "buckets [PLACE]",
		Short:   "List the published buckets, and which are complete",
		Long:    "Show each bucket's events, files, bytes and late events, whether it is complete, and who is holding it open.",
		Example: "  millrace buckets ./out\n  millrace buckets -f /etc/millrace/millrace.conf --json",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(c *cobra.Command, args []string) error {
			return f.visit(c.Context(), args, func(w warehouse.Warehouse, below string) error {
				buckets, err := w.Overview(c.Context(), below)
				if err == nil && !asJSON {
					_, err = io.WriteString(c.OutOrStdout(), chart(buckets))
				}
				for i := 0; asJSON && err == nil && i < len(buckets); i++ {
					err = printJSON(c.OutOrStdout(), buckets[i])
				}
				return err
			})
		},
	}
	f.register(c)
	c.Flags().BoolVar(&asJSON, "json", false, "print one JSON object for each bucket")
	return c
}

func chart(buckets []warehouse.Bucket) string {
	if len(buckets) == 0 {
		return "Nothing is published yet.\n"
	}
	const width = 20
	most := max(1, slices.MaxFunc(buckets, func(a, b warehouse.Bucket) int { return cmp.Compare(a.Events, b.Events) }).Events)
	t, notes := table{{"BUCKET", ">EVENTS", ">LATE", ">FILES", ">SIZE", "STATE", ""}}, ""
	for _, b := range buckets {
		t = append(t, []string{b.Name, humanize.Comma(b.Events), humanize.Comma(b.Late), humanize.Comma(b.Files), size(b.Bytes),
			b.State, strings.Repeat("█", int((b.Events*width+most-1)/most))})
		if len(b.HeldBy) > 0 {
			notes += fmt.Sprintf("%s is held open by %s\n", b.Name, holders(b))
		}
	}
	if notes != "" {
		notes = "\n" + notes + "If a host is gone for good: millrace retire ROOT NAME\n"
	}
	return t.String() + printable(notes)
}

func holders(b warehouse.Bucket) string {
	var names []string
	for _, h := range b.HeldBy {
		name := h.String()
		if !h.Watermark.IsZero() && h.Upstream == "" {
			name += " (at " + h.Watermark.In(b.End.Location()).Format(time.DateTime) + ")"
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	const shown = 5
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
