//go:build testbed

package e2e

import (
	"fmt"
	"os"
	"testing"

	"millrace/testbed/rig"
)

// mountFor gives the agent, and it alone, an empty volume of the given size at dir.
func mountFor(h *rig.Host, dir, size string) {
	h.Wrapper = []string{"unshare", "--map-root-user", "--mount", "sh", "-c", `mount -t tmpfs -o size=$1 none "$0" && shift && exec "$@"`, dir, size}
}

func TestS3FullDisk(t *testing.T) {
	t.Parallel()
	eachChannel(t, func(t *testing.T, channel string) {
		h := host(t, channel, rollFast)
		rig.Must(t, os.Mkdir(h.State, 0o700))
		mountFor(h, h.State, "32m")
		d := h.Start()
		h.Wrapper = nil
		ballast := fmt.Sprintf("/proc/%d/root%s/ballast", d.PID, h.State)
		for _, free := range []int{1 << 20, 0} { // under the floor, then wholly full
			h.Log("app.log", 1000)
			d.AwaitStaged(h.Count())
			_ = os.WriteFile(ballast, make([]byte, 32<<20), 0o600) // until there is no room
			info, err := os.Stat(ballast)
			rig.Must(t, err)
			rig.Must(t, os.Truncate(ballast, info.Size()-int64(free)))
			h.Log("app.log", 20_000)
			d.AwaitMetric(1, "millrace_flow_paused")
			out, _ := h.Run("status", "--state-dir", fmt.Sprintf("/proc/%d/root%s", d.PID, h.State))
			rig.Contains(t, out, "PAUSED", "free some space")
			rig.Must(t, os.Remove(ballast))
			d.AwaitPublished(h.Count())
		}
		d.Stop()
		h.Check(h.Out)
	})
}

func TestE2HostWithoutZoneData(t *testing.T) {
	h := host(t)
	mountFor(h, "/usr/share", "1m")
	h.Env = []string{"GOROOT=/nowhere", "ZONEINFO="}
	h.Log("app.log", 100)
	h.Once()
	h.Check(h.Out)
}
