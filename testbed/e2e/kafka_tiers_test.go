//go:build testbed

package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"millrace/testbed/bed"
	"millrace/testbed/rig"
)

var stormTime = flag.Duration("storm", 40*time.Second, "how long the two tiers are tormented")

func bothEnds(t *testing.T, p pipe) {
	p.produce("not Avro\n")
	h := rig.New(t).Configure(job("a1.channels.c1.type = kafka", "a1.channels.c1.kafka.bootstrap.servers = "+p.Address,
		"a1.channels.c1.kafka.topic = "+p.topic, "a1.channels.c1.kafka.consumer.group.id = "+p.topic)...)
	for range 2 {
		h.Log("app.log", 20_000)
		h.Once()
	}
	h.Check(h.Out) // so the time has come through in the Avro headers
	equal(t, "rejects", fmt.Sprint(len(rejects(t, h)), rejects(t, h)[0].Reason), "1invalid_avro")
}

// twoTiers has three log hosts and three collectors, while any of them is killed, frozen, stopped or robbed of its disk, and the broker restarts.
func twoTiers(t *testing.T) {
	plainCluster.Lock()
	defer plainCluster.Unlock()
	p, cluster := newPipe(t), bed.HDFS(t)
	root := cluster.TempDir()
	seed := rand.Uint64()
	t.Logf("seed %d", seed)
	end := time.Now().Add(*stormTime)
	var all sync.WaitGroup
	var books []*rig.Book
	var hosts []*rig.Host
	torment := func(h *rig.Host, number int, diskless bool) {
		random := rand.New(rand.NewPCG(seed, uint64(number)))
		time.Sleep(time.Duration(number%3) * 2 * time.Second) // so members are added while others work
		for round := number; time.Now().Before(end); round++ {
			d := h.Launch("--stop-timeout=3s")
			time.Sleep(4*time.Second + time.Duration(random.IntN(5000))*time.Millisecond)
			switch []string{"kill", "freeze", "stop"}[round%3] {
			case "freeze":
				d.Signal(syscall.SIGSTOP)
				time.Sleep(5 * time.Second)
				d.Signal(syscall.SIGCONT)
				time.Sleep(2 * time.Second)
			case "stop":
				d.Signal(syscall.SIGTERM)
				_ = d.Wait() // it may not have got as far as to catch the signal
			}
			if d.Kill(); diskless {
				rig.Must(t, os.RemoveAll(h.State))
			}
		}
	}
	for i := range 3 {
		h := p.logHost()
		books, hosts = append(books, &h.Book), append(hosts, h)
		all.Go(func() {
			for ; time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
				h.Log("app.log", 30)
			}
		})
		all.Go(func() { torment(h, i, false) })
		c := p.collector(cluster.URL+root, cluster.Env(), rollFast, fileChannel)
		all.Go(func() { torment(c, 3+i, i == 0) })
	}
	time.Sleep(*stormTime / 2)
	p.Kill("broker")
	p.Start("broker")
	all.Wait()

	p.Restore()
	total := 0
	for _, h := range hosts {
		h.Once()
		total += h.Count()
	}
	rig.Eventually(t, "the dead members to leave the group", func() bool {
		groups, err := p.admin().DescribeGroups(t.Context(), p.topic)
		return err == nil && len(groups[p.topic].Members) == 0
	})
	last := p.collector(cluster.URL+root, cluster.Env())
	out := last.Once()
	tree := cluster.Download(root)
	last.Check(tree, books...)
	manifests, _ := filepath.Glob(tree + "/_millrace/manifests/*/*")
	equal(t, "manifests left", len(manifests), 0)
	t.Logf("%d lines; the last collector: %s", total, out[strings.LastIndex(out, "Read "):])
}

func markerThroughKafka(t *testing.T, p pipe) {
	n, root := comingNight(), t.TempDir()
	hosts := [3]*rig.Host{p.logHost(), p.logHost(), p.logHost()}
	first, second := p.collector("file://"+root, nil, n.keys()), p.collector("file://"+root, nil, n.keys())
	d := first.Start()
	awaitWriters(t, root, 4)
	d.Stop()
	backdate(t, root)
	collectors := []*rig.Daemon{first.Start(), second.Start()}

	acrossMidnight(t, n, root, hosts, func() bool {
		held := buckets(t, first, root)[n.day(1)].HeldBy
		return len(held) == 4 && held[0].Upstream != ""
	})
	for _, d := range collectors {
		d.Stop()
	}
	first.Once()
	hosts[0].Check(root)
}

func retireThroughKafka(t *testing.T, p pipe) {
	h, c := p.logHost(), p.collector("", nil, bySecond, "a1.sources.r1.interceptors = when table")
	dead := h.Start()
	h.Log("app.log", 1)
	dead.AwaitMetric(1, "millrace_events_out_total", `kind="channel"`)
	dead.Kill()
	c.Start()
	awaitWriters(t, c.Out, 4)
	folder := logNow(c, 1)
	p.produce(rig.Read(t, c.Path("app.log"))) // by a producer that is not millrace

	var name string
	rig.Eventually(t, "the dead host to be named", func() bool {
		out, _ := c.Run("wait", "-f", c.Config, folder, "--timeout=0")
		before, _, named := strings.Cut(out, " (through Kafka)")
		name = before[strings.LastIndexByte(before, ' ')+1:]
		return named
	})
	out, _ := c.Run("retire", "-f", c.Config, name)
	rig.Contains(t, out, name+" is retired")
	_, err := c.Run("wait", "-f", c.Config, folder, "--timeout=90s")
	rig.Must(t, err)
	equal(t, "events", buckets(t, c, c.Out)[folder].Events, 1)
}
