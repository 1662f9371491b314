//go:build testbed

package clustertest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"millrace/sink/store"
	"millrace/sink/store/storetest"
	"millrace/testbed/bed"
	"millrace/testbed/rig"
)

func TestContract(t *testing.T) {
	for name, find := range map[string]func(testing.TB) *bed.Cluster{"plain": bed.HDFS, "ha": bed.HA, "secure": bed.Secure} {
		for _, scheme := range []string{"hdfs", "webhdfs"} {
			t.Run(name+" "+scheme, func(t *testing.T) {
				storetest.RunWithDirectories(t, func(t *testing.T) storetest.Target {
					c := find(t)
					c.Setenv()
					return open(t, c, map[string]string{"hdfs": c.URL, "webhdfs": c.WebURL}[scheme], settings(c)).Target
				})
			})
		}
	}
}

func TestHadoopDecodesWhatWasPublished(t *testing.T) {
	c := bed.HDFS(t)
	t.Setenv("HADOOP_CONF_DIR", t.TempDir()) // an address is all that a plain cluster needs
	packed := rig.Gzipped("one\ntwo\n")
	for _, s := range both(t, c, settings(c)) {
		f := storetest.Stage(t, s.Root, "events.gz", len(packed))
		rig.Write(t, f.Staged, packed)
		s.Publish(t, f)
		if got := c.Text(s.Root + "/*"); got != "one\ntwo\n" {
			t.Errorf("%s: read %q", s.url, got)
		}
	}
}

func TestHadoopSettingsShapeFiles(t *testing.T) {
	c := bed.HDFS(t)
	override(t, c, "fs.permissions.umask-mode=007", "dfs.replication=3", "dfs.blocksize=1m")
	for _, s := range both(t, c, settings(c)) {
		// Three replicas on one DataNode: every block stays under-replicated.
		f := storetest.Stage(t, s.Root+"/day/hour", "events", 1<<20+1)
		s.Publish(t, f)
		s.Expect(t, f)
		wantStat(t, c, f.Path(), "%a %u %r %o", "660 millrace 3 1048576")
		wantStat(t, c, f.Dir, "%a", "770")
		wantStat(t, c, filepath.Dir(f.Dir), "%a", "770")
	}
}

func TestEveryBlockIsSynced(t *testing.T) {
	c := bed.HDFS(t)
	override(t, c, "dfs.blocksize=1m")
	for _, s := range both(t, c, settings(c)) {
		for size, blocks := range map[int]int{1000: 1, 3 << 20: 3, 3<<20 + 100: 4} {
			before := fsyncs(t, c)
			s.succeeds(size)
			eventually(t, func() error {
				if got := fsyncs(t, c) - before; got < blocks {
					return fmt.Errorf("%s: %d fsyncs for %d blocks", s.url, got, blocks)
				}
				return nil
			})
		}
		s.holdsOnlyPublished()
	}
}

// fsyncs returns the DataNode's own count.
func fsyncs(t *testing.T, c *bed.Cluster) int {
	time.Sleep(150 * time.Millisecond) // it caches its metrics for 100 ms
	var nameNode struct{ LiveNodes string }
	readBean(t, strings.TrimPrefix(c.WebURL, "webhdfs://"), "NameNode,name=NameNodeInfo", &nameNode)
	var nodes map[string]struct{ InfoAddr string }
	rig.Must(t, json.Unmarshal([]byte(nameNode.LiveNodes), &nodes))
	var dataNode struct{ FsyncCount int }
	for _, node := range nodes {
		readBean(t, node.InfoAddr, "DataNode,name=DataNodeActivity*", &dataNode)
	}
	return dataNode.FsyncCount
}

func readBean[T any](t *testing.T, address, name string, bean *T) {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	reply, err := client.Get("http://" + address + "/jmx?qry=Hadoop:service=" + name)
	rig.Must(t, err)
	body := struct{ Beans [1]*T }{[1]*T{bean}}
	rig.Must(t, errors.Join(json.NewDecoder(reply.Body).Decode(&body), reply.Body.Close()))
}

func TestSafeMode(t *testing.T) {
	c := bed.HDFS(t)
	c.Setenv()
	for _, s := range both(t, c, settings(c)) {
		f := storetest.Stage(t, s.Root, "uploaded", 10)
		token, err := s.Upload(t.Context(), f)
		rig.Must(t, err)
		c.SafeMode(true)
		s.fails("SafeModeException", "leaves safe mode")
		wantAdvice(t, s.Commit(t.Context(), f, token), "leaves safe mode")
		wantAdvice(t, s.Probe(t.Context(), s.Root), "leaves safe mode")
		c.SafeMode(false)
		rig.Must(t, s.Commit(t.Context(), f, token))
		s.Expect(t, f)
	}
}

func TestQuota(t *testing.T) {
	c := bed.HDFS(t)
	c.Setenv()
	for _, s := range both(t, c, settings(c)) {
		for _, quota := range []string{"Quota", "SpaceQuota"} {
			c.Admin("-set"+quota, "1", s.Root)
			s.fails("QuotaExceededException", "raise the quota")
			s.holdsOnlyPublished()
			c.Admin("-clr"+quota, s.Root)
			s.succeeds(10)
		}
	}
}

func TestPermission(t *testing.T) {
	c := bed.HDFS(t)
	c.Setenv()
	for _, s := range both(t, c, settings(c)) {
		c.FS("-chmod", "755", s.Root)
		s.fails("user=millrace", "access=WRITE", "let the agent's HDFS user write")
		wantAdvice(t, s.Probe(t.Context(), s.Root+"/day"), "user=millrace")
		c.FS("-chmod", "777", s.Root)
		s.succeeds(10)
		s.holdsOnlyPublished()
	}
}

func TestProxyUserWithoutKerberos(t *testing.T) {
	c := bed.HDFS(t)
	c.Setenv()
	asAlice := settings(c)
	asAlice.ProxyUser = "alice"
	for _, s := range both(t, c, asAlice) {
		wantStat(t, c, s.succeeds(10).Path(), "%u", "alice")
	}
}

func TestSweepOfLongListing(t *testing.T) {
	c := bed.HDFS(t)
	c.Setenv()
	targets := both(t, c, settings(c))
	dir, mkdir := targets[0].Root, []string{"-mkdir"}
	for i := range 1100 { // more than one page, all sorted before the hidden copy
		mkdir = append(mkdir, fmt.Sprintf("%s/.a%d", dir, i))
	}
	c.FS(mkdir...)
	for _, s := range targets {
		f := storetest.Stage(t, dir, "events", 10)
		token, err := s.Upload(t.Context(), f)
		rig.Must(t, err)
		rig.Must(t, s.Sweep(t.Context(), f, ""))
		if err := s.Commit(t.Context(), f, token); !errors.Is(err, store.ErrGone) {
			t.Errorf("%s: got %v, want ErrGone", s.url, err)
		}
	}
}

func TestIdleStoreRunsNothing(t *testing.T) {
	c := bed.HDFS(t)
	c.Setenv()
	before := goleak.IgnoreCurrent()
	for _, s := range both(t, c, settings(c)) {
		s.succeeds(10)
	}
	eventually(t, func() error { return goleak.Find(before) })
}

func TestDaemonsDown(t *testing.T) {
	c := bed.HDFS(t)
	c.Setenv()
	targets := both(t, c, settings(c))
	for daemon, advice := range map[string]string{"dn": "check that the DataNodes", "nn": "check that a NameNode"} {
		c.Kill(daemon)
		for _, s := range targets {
			s.fails(advice)
		}
		c.Restore()
		for _, s := range targets {
			s.succeeds(10)
			s.holdsOnlyPublished()
		}
	}
}

func TestFrozenDaemonsDoNotHoldCalls(t *testing.T) {
	c := bed.HDFS(t)
	c.Setenv()
	hasty, patient := settings(c), settings(c)
	hasty.CallTimeout, patient.CallTimeout = 500*time.Millisecond, 24*time.Hour
	timedOut, cancelled := both(t, c, hasty), both(t, c, patient)
	for _, daemon := range []string{"dn", "nn"} {
		c.Freeze(daemon)
		for _, s := range timedOut {
			s.fails("hdfs.callTimeout")
		}
		for _, s := range cancelled {
			ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
			if _, err := s.Upload(ctx, s.stage(8<<20)); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("%s with %s frozen: got %v, want the context's error", s.url, daemon, err)
			}
			cancel()
		}
		c.Restore()
	}
	for _, s := range append(timedOut, cancelled...) {
		s.persists(10)
		s.sweep()
		s.holdsOnlyPublished()
	}
}

func BenchmarkUpload(b *testing.B) {
	const size = 128 << 20
	for name, find := range map[string]func(testing.TB) *bed.Cluster{"plain": bed.HDFS, "secure": bed.Secure} {
		for _, url := range []string{find(b).URL, find(b).WebURL} {
			scheme, _, _ := strings.Cut(url, ":")
			b.Run(name+"-"+scheme, func(b *testing.B) {
				c := find(b)
				c.Setenv()
				s := open(b, c, url, settings(c))
				f := s.stage(size)
				b.SetBytes(size)
				b.ReportAllocs()
				before := cpuSeconds(b)
				for b.Loop() {
					_, err := s.Upload(b.Context(), f)
					rig.Must(b, errors.Join(err, s.Sweep(b.Context(), f, "")))
				}
				b.ReportMetric((cpuSeconds(b)-before)/(float64(b.N)*size/1e9), "CPU-s/GB")
			})
		}
	}
}

func cpuSeconds(b *testing.B) float64 {
	var usage syscall.Rusage
	rig.Must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}
