package agent

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/cryptotest"
	"testing/synctest"

	_ "millrace/cmd/builtin"
	"millrace/internal/fsys/memfs"
	"millrace/testbed/rig"
)

var (
	crashPoints = flag.Int("crash-points", 0, "go on with new seeds until the simulation has crashed this often")
	onlySeed    = flag.Uint64("seed", 0, "simulate only this seed, and print every step")
	onlyCall    = flag.Int("crash-at", 0, "with -seed, also crash at this call")
)

const simSteps = 300

func simulate(t *testing.T, sc scenario) (s *sim, err error) {
	cryptotest.SetGlobalRandom(t, sc.seed)
	synctest.Test(t, func(*testing.T) {
		s = newSim(sc)
		err = s.run()
	})
	return s, err
}

func mustHold(t *testing.T, sc scenario) *sim {
	t.Helper()
	s, err := simulate(t, sc)
	if err != nil {
		t.Fatalf("to replay: go test ./agent -run 'TestCrashes$' -seed %d -crash-at %d\n%s\n%v", sc.seed, sc.crashAt, s.config, err)
	}
	return s
}

func TestCrashes(t *testing.T) {
	if *onlySeed != 0 {
		mustHold(t, scenario{seed: *onlySeed, steps: simSteps, crashAt: *onlyCall, verbose: os.Stdout})
		return
	}
	crashes, seed := 0, uint64(1)
	for ; seed <= uint64(rig.Scaled(300)) || crashes < *crashPoints; seed++ {
		crashes += mustHold(t, scenario{seed: seed, steps: simSteps}).crashes
	}
	t.Logf("seeds 1 to %d, %d crashes", seed-1, crashes)
}

// A copy turns up in the very scan in which the stat of its original fails.
func TestCopyOfAnUnseenLog(t *testing.T) { mustHold(t, scenario{seed: 11092, steps: simSteps}) }

func TestCrashAtEveryStep(t *testing.T) {
	for seed := uint64(1); seed <= 1+uint64(*crashPoints/5000); seed++ {
		calls := mustHold(t, scenario{seed: seed, steps: simSteps}).calls
		for call := 1; call <= calls; call += 300 / rig.Scaled(300) {
			mustHold(t, scenario{seed: seed, steps: simSteps, crashAt: call})
		}
		t.Logf("seed %d, at each of %d calls", seed, calls)
	}
}

func TestSimulationIsDeterministic(t *testing.T) {
	for seed := uint64(1); seed <= uint64(rig.Scaled(20)); seed++ {
		sc := scenario{seed: seed, steps: simSteps}
		if first, second := mustHold(t, sc), mustHold(t, sc); first.trace != second.trace {
			t.Errorf("seed %d took two different courses", seed)
		}
	}
}

// syncSite names the line of the product that asked for a sync.
func syncSite(op memfs.Op) string {
	for depth := 2; ; depth++ {
		_, file, line, _ := runtime.Caller(depth)
		if !strings.HasSuffix(file, "_test.go") && !strings.Contains(file, "/memfs/") {
			return fmt.Sprintf("%s/%s:%d, directory: %t", filepath.Base(filepath.Dir(file)), filepath.Base(file), line, op.IsDir)
		}
	}
}

func TestSimulationHasTeeth(t *testing.T) {
	mustFail := func(what string, sc scenario) {
		for sc.seed, sc.steps = 1, simSteps; sc.seed <= 1000; sc.seed++ {
			if _, err := simulate(t, sc); err != nil {
				t.Logf("without %s, seed %d fails: %.90s", what, sc.seed, strings.SplitN(err.Error(), "\n", 2)[0])
				return
			}
		}
		t.Errorf("the simulation does not miss %s", what)
	}
	mustFail(`the "uploaded" record`, scenario{forget: true})

	sites := map[string]bool{}
	for seed := uint64(1); seed <= 60; seed++ {
		mustHold(t, scenario{seed: seed, steps: simSteps, onSync: func(op memfs.Op) bool {
			sites[syncSite(op)] = true
			return true
		}})
	}
	if len(sites) < 12 {
		t.Errorf("only %d of the syncs were reached", len(sites))
	}
	for _, site := range slices.Sorted(maps.Keys(sites)) {
		mustFail("the sync at "+site, scenario{onSync: func(op memfs.Op) bool { return syncSite(op) != site }})
	}
}
