package plugins

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"millrace/agent"
	"millrace/testbed/rig"
)

var refuseAll = chain("clean when", "clean.require = absent")

func TestReplayEditsOnceAndLeavesWhatWasCutShort(t *testing.T) {
	t.Parallel()
	h := rig.New(t)
	job := rig.MainJob + "a1.sources.r1.maxLineBytes = 200\n" + chain("add clean when", "add.type = expr", "add.set.n = json.n + 1")
	h.Configure(job, "a1.sources.r1.interceptors.clean.require = absent")
	for i, file := range []string{"app.a", "app.b", "app.a"} {
		h.Append(file, fmt.Sprintf(`{"n":%d,"ts":%d}`+"\n", 10*i, rig.Midnight))
		h.Expect("2024-03-06", fmt.Sprintf(`{"n":%d,"ts":%d}`, 10*i+1, rig.Midnight))
	}
	// Its beginning is a whole event, so only the replay's own care keeps it out.
	h.Append("app.a", fmt.Sprintf(`{"n":5,"ts":%d}%s and more`+"\nnot JSON\n", rig.Midnight, strings.Repeat(" ", 100_000)))
	d := h.Start("--no-reload-conf")
	d.AwaitMetric(5, "millrace_events_rejected_total")
	rig.Contains(t, rejects(t, h, "--reason", "missing_field"), `"replayable":true`, `\"n\":10,`)
	rig.Contains(t, rejects(t, h, "--replay"), "Replayed 4 of 5 rejects. The store now holds 5.")

	h.Configure(job)
	reload(d)
	rig.Contains(t, rejects(t, h, "--replay", "--reason", "invalid_json"), "Replayed 1 of 5 rejects. The store now holds 5.")
	rig.Contains(t, rejects(t, h, "--replay"), "Replayed 4 of 5 rejects. The store now holds 2.")
	rig.Contains(t, rejects(t, h, "--replay"), "Replayed 1 of 2 rejects. The store now holds 2.")
	if expired := d.Metric("millrace_rejects_expired_total"); expired != 0 {
		t.Errorf("%d replayed events count as expired", expired)
	}
	d.Stop()
	h.Check(h.Out)
	rig.Contains(t, rejects(t, h, "--reason", "line_too_long"), `"replayable":false`)
	rig.Contains(t, rejects(t, h, "--reason", "invalid_json"), h.Path("app.a"), `"body":"not JSON"`)
}

func TestReplayIsExactlyOnceAcrossKills(t *testing.T) {
	t.Parallel()
	h := rig.New(t)
	h.Configure(rig.MainJob, refuseAll, "a1.sources.r1.rejects.maxBytes = 64MiB")
	h.Log("app.a", 20_000)
	h.Log("app.b", 20_000)
	h.Once()
	rig.Contains(t, rejects(t, h, "--replay"), "The agent is stopped")

	// A slow expression and a small buffer spread the replay over several checkpoints.
	h.Configure(rig.MainJob, "a1.channels.c1.byteCapacity = 1", chain("slow clean when", "slow.type = expr", "slow.keep = sum(1..1500, #*json.id) > 0"))
	random, partial := rand.New(rand.NewPCG(7, 7)), 0
	totals := func() agent.RejectTotals {
		totals, err := agent.CountRejects(h.State)
		rig.Must(t, err)
		return totals
	}
	for before := totals(); before.Replaying && partial < 3; before = totals() {
		d := h.Launch()
		h.Log("app.a", 10)
		rig.Eventually(t, "a checkpoint of the replay", func() bool { return totals().Replayed > before.Replayed })
		time.Sleep(time.Duration(random.IntN(300)) * time.Millisecond)
		if d.Kill(); totals().Replaying {
			partial++
		}
	}
	t.Logf("killed %d times with the replay unfinished", partial)
	h.Configure(rig.MainJob).Once()
	h.Check(h.Out)
	if got := totals(); got != (agent.RejectTotals{Replayed: 40_000}) {
		t.Errorf("totals: %+v", got)
	}
	rig.Contains(t, rejects(t, h, "--replay"), "There are no rejects.")
	for _, file := range rig.Files(t, h.State) {
		if strings.HasSuffix(file, ".events") {
			t.Errorf("%s is still on disk", file)
		}
	}
}
