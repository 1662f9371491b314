//go:build install

package deploy

import (
	"fmt"
	"os"
	"testing"

	"millrace/testbed/rig"
)

// The limit is the DaemonSet's, and the backlog is larger.
func TestBacklogFitsInACgroup(t *testing.T) {
	const limit, copies, lines = 256 << 20, 600, 10_000
	h := rig.New(t).Configure(rig.MainJob, rig.Gzip)
	h.Wrapper = []string{"systemd-run", "--scope", "-p", fmt.Sprint("MemoryMax=", limit)}
	if !hostRunsSystemd() {
		group := cgroup(t, "memory", "memory")
		rig.Must(t, os.WriteFile(group+"/memory.limit_in_bytes", fmt.Append(nil, limit), 0))
		h.Wrapper = within(group)
	}
	text := h.Lines(lines)
	for range copies {
		h.Append("app.log", text)
	}
	d := h.Start()
	if got := d.Metric("go_gc_gomemlimit_bytes"); got != limit*8/10 {
		t.Errorf("the collector's limit is %d, want 80%% of %d", got, limit)
	}
	d.AwaitStaged(copies * lines)
	d.Stop()
}
