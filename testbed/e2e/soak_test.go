//go:build testbed && soak

package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"millrace/testbed/bed"
	"millrace/testbed/rig"
)

var soakTime = flag.Duration("soak", 10*time.Minute, "how long the soak lasts")

// TestSoak has three agents on logs that the real logrotate turns over, while the cluster's daemons
// restart. Two, one of them on WebHDFS, keep books and are killed again and again. The third runs throughout, and must not grow.
func TestSoak(t *testing.T) {
	t.Parallel()
	c := bed.HA(t)
	keys := []string{rig.Gzip, "a1.sinks.k1.hdfs.rollInterval = 5", "a1.sinks.k1.hdfs.callTimeout = 10s"}
	const books = "a1.sinks.k1.hdfs.successMarker = true"
	killed := []onCluster{hostOn(t, c, c.URL, append(keys, books, onlyLiveLog, fileChannel)...), hostOn(t, c, c.WebURL, append(keys, books)...)}
	steady := hostOn(t, c, c.URL, keys...)
	hosts := append(killed, steady)
	end := time.Now().Add(*soakTime)
	var all sync.WaitGroup
	repeat := func(pause time.Duration, do func(round int)) {
		all.Go(func() {
			for round := 0; time.Now().Before(end); round++ {
				do(round)
				time.Sleep(pause/2 + rand.N(pause))
			}
		})
	}

	for _, h := range hosts {
		h.Log("app.log", 1)
		var writing sync.Mutex
		repeat(20*time.Millisecond, func(int) {
			writing.Lock()
			defer writing.Unlock()
			h.Log("app.log", 40)
		})
		h.Once()
		repeat(4*time.Second, func(round int) {
			method := "create"
			if round%3 == 0 { // lines written during a copytruncate are lost to every reader, so the writer waits
				method = "copytruncate"
				writing.Lock()
				defer writing.Unlock()
			}
			rig.Must(t, os.WriteFile(h.Dir+"/logrotate.conf", fmt.Appendf(nil, "%s {\n rotate 30\n compress\n delaycompress\n missingok\n %s\n}\n", h.Path("app.log"), method), 0o644))
			if out, err := exec.Command("logrotate", "--force", "--state", h.Dir+"/logrotate.state", h.Dir+"/logrotate.conf").CombinedOutput(); err != nil {
				t.Errorf("logrotate: %v\n%s", err, out)
			}
		})
	}
	var kills atomic.Int32
	for _, h := range killed {
		repeat(4*time.Second, func(int) {
			d := h.Launch()
			time.Sleep(rand.N(10 * time.Second))
			d.Kill()
			kills.Add(1)
		})
	}
	restarts := 0
	repeat(20*time.Second, func(round int) {
		if restarts++; round%2 == 0 {
			node := fmt.Sprint("dn", 1+round/2%3)
			c.Kill(node)
			time.Sleep(rand.N(30 * time.Second))
			c.Start(node)
			return
		}
		active, next := fmt.Sprint("nn", 1+round/2%2), fmt.Sprint("nn", 2-round/2%2)
		c.Kill(active)
		c.Failover(next)
		c.Start(active)
	})
	d := steady.Start()
	var memory, open []int
	repeat(5*time.Second, func(int) {
		memory, open = append(memory, d.Metric("process_resident_memory_bytes")>>20), append(open, strings.Count(descriptors(t, d), "\n"))
	})
	all.Wait()

	c.Restore()
	equal(t, "gaps", d.Metric("millrace_gaps_total"), 0)
	d.Stop()
	for _, h := range hosts {
		h.Once()
		h.check()
		t.Logf("%d lines", h.Count())
	}
	t.Logf("%d kills, %d daemon restarts", kills.Load(), restarts)
	for name, samples := range map[string][]int{"MiB": memory, "descriptors": open} {
		quarter := len(samples) / 4
		early, late := slices.Max(samples[quarter:2*quarter]), slices.Max(samples[3*quarter:])
		t.Logf("%s: at most %d in the second quarter and %d in the last", name, early, late)
		if late > early+early/4+4 {
			t.Errorf("%s grew: %v", name, samples)
		}
	}
}
