package cmd

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"millrace/internal/warehouse"
)

func auditCommand() *cobra.Command {
	var f placeFlags
	var quick, asJSON bool
	c := &cobra.Command{
		Use:   "audit [PLACE]",
		Short: "Check published files against their writers' receipts",
		Long: `Read the published files, compare them with the sizes and checksums that their
writers recorded, and name what is missing, altered or foreign. The exit status is 0
if all is sound, 2 if something is not, and 1 if the audit itself failed.`,
		Example: "  millrace audit ./out\n  millrace audit -f /etc/millrace/millrace.conf 2024-03-05",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(c *cobra.Command, args []string) error {
			var files, events, findings int64
			err := f.eachBucket(c.Context(), args, func(w warehouse.Warehouse, dir string) error {
				a, err := w.Audit(c.Context(), dir, quick)
				files, events, findings = files+a.Files, events+a.Events, findings+int64(len(a.Findings))
				for i := 0; i < len(a.Findings) && err == nil; i++ {
					if found := a.Findings[i]; asJSON {
						err = printJSON(c.OutOrStdout(), found)
					} else {
						_, err = fmt.Fprintln(c.OutOrStdout(), printable(fmt.Sprintf("%s %q: %s", found.Kind, found.File, found.Detail)))
					}
				}
				return err
			})
			if err == nil && !asJSON {
				_, err = fmt.Fprintf(c.OutOrStdout(), "%s files with %s events are as published.\n", humanize.Comma(files), humanize.Comma(events))
			}
			if err == nil && findings > 0 {
				return exitStatus{fmt.Errorf("%d files are not as they should be", findings), 2}
			}
			return err
		},
	}
	f.register(c)
	c.Flags().BoolVar(&quick, "quick", false, "compare names and sizes only, without reading the files")
	c.Flags().BoolVar(&asJSON, "json", false, "print one JSON object for each finding")
	return c
}
