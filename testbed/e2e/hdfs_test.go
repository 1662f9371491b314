//go:build testbed

package e2e

import (
	"io"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"millrace/testbed/bed"
	"millrace/testbed/rig"
)

// onCluster is a host that writes to a new folder of a cluster.
type onCluster struct {
	*rig.Host
	*bed.Cluster
	t    *testing.T
	root string
}

func hostOn(t *testing.T, c *bed.Cluster, url string, keys ...string) onCluster {
	h := onCluster{Host: rig.New(t), Cluster: c, t: t, root: c.TempDir()}
	h.Root, h.Host.Env = url+h.root, c.Env()
	h.Configure(job(keys...)...)
	return h
}

// check reads everything back through Hadoop's own client.
func (h onCluster) check(others ...*rig.Book) {
	h.t.Helper()
	tree := h.Download(h.root)
	h.Check(tree, others...)
	if drafts, _ := filepath.Glob(tree + "/_millrace/.*"); drafts != nil {
		h.t.Errorf("drafts are left in the books: %v", drafts)
	}
	for line := range strings.Lines(h.Admin("-listOpenFiles", "-path", h.root)) {
		if strings.Contains(line, h.root) {
			h.t.Errorf("a file is still open: %s", line)
		}
	}
}

// keepLogging writes lines until the result is called.
func (h onCluster) keepLogging() (stop func()) {
	return rig.Repeat(h.t, 20*time.Millisecond, func(int) { h.Log("app.log", 50) })
}

// underLoad runs an agent while lines are written and disturb does its worst, then checks the outcome.
func (h onCluster) underLoad(disturb func(d *rig.Daemon, flows func())) {
	d, stop := h.Start(), h.keepLogging()
	flows := func() { d.AwaitPublished(h.Count() + 1) } // what was written by now arrives, and more
	flows()
	disturb(d, flows)
	stop()
	d.AwaitPublished(h.Count())
	d.Stop()
	h.check()
}

func awaitFailure(d *rig.Daemon) {
	d.AwaitMetric(d.Metric("millrace_errors_total")+1, "millrace_errors_total")
}

// Each cluster's tests run in turn, beside the other clusters'.

var plainCluster sync.Mutex

func TestOnHDFS(t *testing.T) {
	t.Parallel()
	plainCluster.Lock()
	defer plainCluster.Unlock()
	plain := func(t *testing.T, keys ...string) onCluster {
		c := bed.HDFS(t)
		return hostOn(t, c, c.URL, keys...)
	}

	t.Run("H1 H3 the shipped example, killed 20 times", func(t *testing.T) {
		h := plain(t)
		h.Configure(rig.Shipped("logs-to-hdfs.conf"))
		foreign := h.root + "/2024-03-05/.FlumeData.1.another-writer.tmp"
		h.FS("-mkdir", h.root+"/2024-03-05")
		h.FS("-chmod", "777", h.root+"/2024-03-05")
		h.FS("-touchz", foreign)
		killWhileWriting(t, h.Host, 20)
		h.FS("-rm", foreign) // fails if the agent took it for its own
		h.check()
		equal(t, "lines through Hadoop's codec", strings.Count(h.Text(h.root+"/2*/*"), "\n"), h.Count())
	})

	t.Run("H2 calls cut off, files rolled in mid-batch, kills", func(t *testing.T) {
		c := bed.HDFS(t)
		var cuts atomic.Int64
		// One answer in twenty is dropped with its connection: the call has taken effect, and its caller sees an error.
		proxy, err := rig.NewProxy(strings.TrimPrefix(c.URL, "hdfs://"), rig.Copy, func(to io.Writer, from io.Reader) {
			for answer := make([]byte, 64<<10); ; {
				n, err := from.Read(answer)
				if err != nil {
					return
				} else if rand.IntN(20) == 0 {
					cuts.Add(1)
					return
				}
				_, _ = to.Write(answer[:n])
			}
		})
		rig.Must(t, err)
		t.Cleanup(proxy.Close)
		h := hostOn(t, c, "hdfs://"+proxy.Address, "a1.sinks.k1.hdfs.rollCount = 1111")
		killWhileWriting(t, h.Host, 5)
		equal(t, "some calls were cut off", cuts.Load() > 3, true)
		h.check()
	})

	t.Run("H8 one bucket denied, then over quota", func(t *testing.T) {
		h := plain(t, rollFast)
		bad := h.root + "/2024-03-06"
		h.FS("-mkdir", bad)
		d := h.Start()
		healthy := 0
		hold := func(cause string) {
			healthy += 300 - strings.Count(h.logAndReturn(300), `"ts":17096544`)
			d.AwaitPublished(healthy)
			rig.Eventually(t, "the status to name the cause", func() bool {
				out, _ := h.Run("status", "--state-dir", h.State)
				return strings.Contains(out, bad) && strings.Contains(strings.ToLower(out), cause)
			})
			equal(t, "published", d.Metric("millrace_events_out_total", `kind="sink"`), healthy)
		}
		hold("permission")
		h.Admin("-setSpaceQuota", "1", bad)
		h.FS("-chmod", "777", bad)
		hold("quota")
		h.Admin("-clrSpaceQuota", bad)
		d.AwaitPublished(h.Count())
		d.Stop()
		h.check()
	})

	t.Run("H9 fewer DataNodes than replicas", func(t *testing.T) {
		h := plain(t, "a1.sinks.k1.hdfs.rollInterval = 60")
		h.wantThreeReplicas()
		d := h.Start()
		for range 3 {
			h.Log("app.log", 100)
			d.AwaitStaged(h.Count())
		}
		d.Stop()
		h.check()
		equal(t, "each file's replicas", strings.Join(strings.Fields(h.FS("-stat", "%r", h.root+"/*/*")), " "), "3 3")
	})

	t.Run("H11 two writers with one prefix", func(t *testing.T) {
		const keys = "a1.sinks.k1.hdfs.rollCount = 5"
		h, other := plain(t, keys), rig.New(t)
		other.Root, other.Env = h.Root, h.Host.Env
		other.Configure(job(keys)...)
		h.Log("app.log", 200)
		other.Log("app.log", 200)
		first, second := h.Launch("--once"), other.Launch("--once")
		rig.Must(t, first.Wait())
		rig.Must(t, second.Wait())
		h.check(&other.Book)
	})

	t.Run("H12 awkward partition values", func(t *testing.T) {
		h := plain(t, byTable)
		logAwkwardValues(h.Host)
		h.Once()
		h.check()
	})

	t.Run("safe mode, by a path without a scheme", func(t *testing.T) {
		h := hostOn(t, bed.HDFS(t), "", rollFast)
		h.underLoad(func(d *rig.Daemon, flows func()) {
			h.SafeMode(true)
			d.AwaitLog("safe mode")
			h.SafeMode(false)
			flows()
		})
	})
}

func (h onCluster) wantThreeReplicas() {
	h.Host.Env = append(h.Host.Env, "HADOOP_CONF_DIR="+h.Dir)
	rig.Write(h.t, h.Dir+"/hdfs-site.xml", "<configuration><property><name>dfs.replication</name><value>3</value></property></configuration>")
}

func (h onCluster) logAndReturn(count int) string {
	text := h.Lines(count)
	h.Append("app.log", text)
	return text
}

func TestOnHA(t *testing.T) {
	t.Parallel()
	t.Run("H4 DataNodes restart one by one", func(t *testing.T) {
		c := bed.HA(t)
		hostOn(t, c, c.URL, rollFast, rig.Gzip).underLoad(func(d *rig.Daemon, flows func()) {
			for _, node := range []string{"dn1", "dn2", "dn3"} {
				c.Kill(node)
				flows()
				c.Start(node)
				flows()
			}
			equal(t, "uploads are timed", d.Metric("millrace_upload_duration_seconds_count") > 6, true)
		})
	})

	t.Run("H5 failover", func(t *testing.T) {
		c := bed.HA(t)
		keys := []string{rollFast, "a1.sinks.k1.hdfs.callTimeout = 2s"}
		native, web := hostOn(t, c, c.URL, keys...), hostOn(t, c, c.WebURL, keys...)
		native.underLoad(func(d *rig.Daemon, nativeFlows func()) {
			web.underLoad(func(_ *rig.Daemon, webFlows func()) {
				c.Standby("nn1")
				awaitFailure(d)
				d.AwaitMetric(1, "millrace_pending_age_seconds", `kind="sink"`)
				c.Failover("nn2")
				nativeFlows()
				c.Freeze("nn1")
				nativeFlows()
				webFlows()
				c.Thaw("nn1")
				c.Kill("nn2")
				c.Failover("nn1")
				nativeFlows()
				webFlows()
			})
		})
	})
}

func TestOnKerberos(t *testing.T) {
	t.Parallel()
	t.Run("H7 tickets end, and the KDC goes away", func(t *testing.T) {
		c := bed.Secure(t)
		keys := []string{rollFast, "a1.sinks.k1.hdfs.kerberosPrincipal = " + c.Principal, "a1.sinks.k1.hdfs.kerberosKeytab = " + c.Keytab, "a1.sinks.k1.hdfs.proxyUser = alice"}
		native, web := hostOn(t, c, c.URL, keys...), hostOn(t, c, c.WebURL, keys...)
		out, err := native.Run("check", "-f", native.Config, "--connect")
		if err != nil {
			t.Errorf("check --connect: %v\n%s", err, out)
		}
		native.underLoad(func(d *rig.Daemon, nativeFlows func()) {
			web.underLoad(func(_ *rig.Daemon, webFlows func()) {
				time.Sleep(12 * time.Second) // past the tickets' renewable life
				c.Restart("nn")
				nativeFlows()
				d.Signal(syscall.SIGSTOP) // so that it reconnects only once the KDC is gone, which the NameNode needs to start
				c.Restart("nn")
				bed.KDC(t).Stop("kdc")
				time.Sleep(6 * time.Second)
				d.Signal(syscall.SIGCONT)
				d.AwaitLog("KDC")
				bed.KDC(t).Start("kdc")
				nativeFlows()
				webFlows()
			})
		})
		for _, h := range []onCluster{native, web} {
			equal(t, "owners", strings.Trim(strings.ReplaceAll(c.FS("-stat", "%u", h.root+"/*/*"), "alice", ""), "\n"), "")
		}
	})
}

func TestBooksOnHDFS(t *testing.T) {
	t.Parallel()
	plainCluster.Lock()
	defer plainCluster.Unlock()
	c := bed.HDFS(t)
	h := hostOn(t, c, c.URL)
	compactUnderKills(t, h.Host, completeBucket(t, h.Host, rig.Gzip))
	h.check()
}
