//go:build testbed

package plugins

import (
	"fmt"
	"strings"
	"testing"

	"millrace/testbed/bed"
	"millrace/testbed/rig"
)

func TestTheFlowWaitsOutADatabaseOutage(t *testing.T) {
	bed.EachDatabase(t, func(t *testing.T, db *bed.Database) {
		h := rig.New(t)
		table := db.Table("code int, name text", "(1,'n1'), (2,'n2'), (3,'n3')")
		job := rig.MainJob + chain("when x", "x.type = lookup", "x.url = "+db.URL, "x.table = "+table, "x.key = code")
		send := func(code int) {
			line := fmt.Sprintf(`{"ts":%d,"code":%d`, rig.Midnight, code)
			h.Append("app.log", line+"}\n")
			h.Expect("2024-03-06", fmt.Sprintf(`%s,"name":"n%d"}`, line, code))
		}

		h.Configure(job, "a1.sources.r1.interceptors.x.columns = title")
		for _, args := range [][]string{{"check", "--connect"}, {"agent", "--once", "--state-dir", h.State}} {
			out, err := h.Run(append(args, "-f", h.Config)...)
			if rig.Contains(t, out, `no column "title"; the columns are ["code" "name"]`); err == nil {
				t.Errorf("%s succeeded", args[0])
			}
		}

		h.Configure(job, "a1.sources.r1.interceptors.x.columns = name")
		send(1)
		d := h.Start()
		d.AwaitStaged(1)
		db.Stop(db.Name)
		send(2)
		d.AwaitLog("connection refused")
		status, _ := h.Run("status", "--state-dir", h.State)
		rig.Contains(t, status, "r1.x", "events wait until the lookup table can be read")
		if staged := d.Metric("millrace_events_in_total", `kind="sink"`); staged != 1 {
			t.Errorf("%d events went on", staged)
		}

		// A stop does not wait for the database, and nor does a start.
		d.Stop()
		d = h.Start()
		send(3)
		d.AwaitLog("the flow waits for an interceptor")
		db.Restore()
		d.AwaitStaged(2)
		rig.Eventually(t, "the problem to clear", func() bool { return d.Metric("millrace_failing") == 0 })
		d.Stop()
		h.Check(h.Out)
		if strings.Contains(d.Log(), db.URL) {
			t.Error("the log holds the whole URL")
		}
	})
}
