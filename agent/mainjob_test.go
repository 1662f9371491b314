package agent

import (
	"log/slog"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"millrace/conf"
	"millrace/internal/fsys"
	"millrace/internal/fsys/memfs"
	"millrace/testbed/rig"
	"millrace/testbed/workload"
)

func mainJob(t *testing.T, in, out string) *Plan {
	plan, err := Build(conf.Parse("/agent.conf", strings.NewReplacer("@IN@", in, "@OUT@", "file://"+out).Replace(rig.MainJob+rig.Gzip)), "")
	rig.Must(t, err)
	return plan
}

// On a fake clock, since each checkpoint allocates and a busy machine would make more of them.
func TestNoAllocationForEachEvent(t *testing.T) { synctest.Test(t, noAllocationForEachEvent) }

func noAllocationForEachEvent(t *testing.T) {
	const events = 100_000
	dir := t.TempDir()
	rig.Must(t, os.Mkdir(dir+"/in", 0o700))
	days, err := workload.Shape{Lines: events, Bytes: 80}.Write(dir + "/in")
	rig.Must(t, err)
	plan := mainJob(t, dir+"/in", dir+"/out")

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	a, err := newAgent(t.TempDir(), plan, Options{Once: true, Log: slog.New(slog.DiscardHandler)})
	rig.Must(t, err)
	rig.Must(t, a.arrange(plan, true))
	rig.Must(t, a.Finish(t.Context(), time.Minute))
	runtime.ReadMemStats(&after)
	rig.Must(t, a.Stop(time.Minute))

	got, err := workload.Read(dir + "/out")
	if allocations := after.Mallocs - before.Mallocs; err != nil || got.Total() != days.Total() || allocations > events/10 {
		t.Errorf("%d allocations for %d events, start-up included; output %v, want %v (%v)", allocations, events, got, days, err)
	}
}

func TestH11TwoWritersUnderOneFrozenClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := memfs.New(rand.New(rand.NewPCG(1, 1)))
		rig.Must(t, fsys.MakeDirs(disk, "/in", 0o700))
		rig.Must(t, fsys.WriteAt(disk, "/in/app.log", []byte("{}\n"), 0))
		for _, state := range []string{"/first", "/second"} {
			rig.Must(t, fsys.MakeDirs(disk, state, 0o700))
			plan := mainJob(t, "/in", "/out")
			a, err := newAgent(state, plan, Options{Once: true, Log: slog.New(slog.DiscardHandler), disk: disk})
			rig.Must(t, err)
			rig.Must(t, a.arrange(plan, true))
			<-a.current.Load().flows[0].done
			rig.Must(t, a.Stop(0))
		}
		names, err := disk.List("/out/_undated")
		if err != nil || len(names) != 2 || strings.Split(names[0], "-")[0] != strings.Split(names[1], "-")[0] {
			t.Errorf("want two files of the same millisecond, got %v (%v)", names, err)
		}
	})
}
