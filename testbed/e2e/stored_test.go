package e2e

import (
	"os"
	"strings"
	"testing"

	"millrace/testbed/rig"
)

// TestStoredStateOpens runs on a state directory that was saved after a kill -9, in each format's first
// version: a ledger with transactions, an open and a sealed staged file, a file channel's backlog, and rejects.
// Never regenerate it. For a new version, add a folder beside it.
func TestStoredStateOpens(t *testing.T) {
	h := host(t, fileChannel, rig.Gzip, "a1.sources.r1.rejects.maxAge = 36500d")
	rig.Must(t, os.CopyFS(h.State, os.DirFS("testdata/state-v1/state")))
	log := rig.Read(t, "testdata/state-v1/app.log")
	for line := range strings.Lines(log) {
		if strings.HasSuffix(line, "}\n") {
			h.Expect("2024-03-06", strings.TrimSuffix(line, "\n"))
		}
	}
	// The saved destination cannot exist, so the staged files follow the configured one.
	rig.Contains(t, h.Once(), "Read 0 events", " 6 delivered")
	h.Check(h.Out)
	if all := rejects(t, h); len(all) != 1 || all[0].Body != "not JSON" || all[0].Reason != "invalid_json" || all[0].File != "/var/log/shop/app.log" {
		t.Errorf("rejects: %v", all)
	}
}
