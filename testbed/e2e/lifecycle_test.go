package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"millrace/agent"
	"millrace/testbed/rig"
)

func TestS6StopWithAHealthyStore(t *testing.T) {
	h := host(t, rig.Gzip)
	h.Log("app.log", 1000)
	d := h.Start()
	d.AwaitStaged(1000)
	d.Stop()
	h.Check(h.Out)
}

func TestS6StopWithAStoreThatNeverAnswers(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err)
	defer func() { _ = silent.Close() }()
	h := host(t, "a1.sinks.k1.hdfs.path = hdfs://"+silent.Addr().String()+"/logs/%Y-%m-%d", "a1.sinks.k1.hdfs.callTimeout = 1h")
	h.Log("app.log", 1000)
	d := h.Start("--stop-timeout=1s")
	d.AwaitStaged(1000)
	d.Stop()
	rig.Contains(t, d.Log(), "not published yet", "events=1000")

	rig.Must(t, silent.Close())
	h.Configure(job()...).Once()
	h.Check(h.Out)
}

func TestS7BadConfigLeavesEverythingAsItWas(t *testing.T) {
	const broken = "a1.sinks.k1.hdfs.rollSize = 0 # never"
	h := host(t, rollFast)
	h.Log("app.log", 100)
	backlog(t, h)
	before := rig.Read(t, h.State+"/ledger")
	out, err := h.Configure(job(fileChannel, broken)...).TryOnce()
	equal(t, "refused", err != nil, true)
	rig.Contains(t, out, h.Config+":20: error: a1.sinks.k1.hdfs.rollSize", "comment on a line of its own")
	equal(t, "ledger untouched", rig.Read(t, h.State+"/ledger") == before, true)

	d := h.Configure(job(fileChannel, rollFast)...).Start()
	h.Configure(job(fileChannel, broken)...) // noticed without a signal
	d.AwaitMetric(1, "millrace_config_reload_failed")
	d.AwaitLog("hdfs.rollSize")
	out, _ = h.Run("status", "--state-dir", h.State)
	rig.Contains(t, out, "reload was refused", "hdfs.rollSize")
	h.Log("app.log", 100)
	d.AwaitPublished(200)

	h.Configure(job(fileChannel)...)
	d.AwaitMetric(1, "millrace_config_reloads_total")
	equal(t, "still failed", d.Metric("millrace_config_reload_failed"), 0)
	finish(h, d, 200)
}

func TestReloadThatWouldStrandEventsIsUndone(t *testing.T) {
	h := host(t, fileChannel, "a1.sinks =")
	d := h.Start("--no-reload-conf")
	h.Log("app.log", 100)
	d.AwaitMetric(100, "millrace_events_pending")
	h.Configure(job()...)
	d.Signal(syscall.SIGHUP)
	d.AwaitLog("c1 still holds 100 events")
	h.Log("app.log", 100)
	d.AwaitMetric(200, "millrace_events_pending")
	h.Configure(job(fileChannel)...)
	d.Signal(syscall.SIGHUP)
	finish(h, d, 200)
}

func TestHundredReloadsUnderLoad(t *testing.T) {
	t.Parallel()
	eachChannel(t, func(t *testing.T, channel string) {
		// A second flow, which no reload changes, keeps its one file open throughout.
		steady := strings.NewReplacer("r1", "r9", "c1", "c9", "k1", "k9", "app.*", "web.*", "@OUT@", "file://@DIR@/steady").Replace(rig.MainJob)
		config := func(i int) []string {
			name := []string{"k1", "lake"}[i/3%2]
			main := rig.MainJob + channel + "\n" + []string{"", rig.Gzip}[i%2] + fmt.Sprintf("\na1.sources.r1.maxBatchCount = %d\n", i/5)
			return []string{steady, strings.ReplaceAll(main, "k1", name), "a1.sources = r1 r9", "a1.channels = c1 c9", "a1.sinks = k9 " + name}
		}
		h := host(t).Configure(config(0)...)
		d := h.Start("--no-reload-conf")
		stop := rig.Repeat(t, 2*time.Millisecond, func(int) {
			h.Log("app.log", 50)
			h.Append("web.log", fmt.Sprintf(`{"ts":%d}`+"\n", rig.Midnight))
		})
		for i := 1; i <= 100; i++ {
			h.Configure(config(i)...)
			d.Signal(syscall.SIGHUP)
			d.AwaitMetric(i, "millrace_config_reloads_total")
		}
		stop()
		rig.Eventually(t, "both flows to catch up", func() bool {
			return d.Metric("millrace_events_in_total", `kind="source"`) == h.Count()+h.Count()/50 &&
				d.Metric("millrace_events_pending", `kind="channel"`) == 0
		})
		d.Stop()
		h.Check(h.Out)
		equal(t, "files of the unchanged flow", len(rig.Files(t, h.Dir+"/steady")), 1)
	})
}

func TestStatusAndHealthShowAPause(t *testing.T) {
	h := host(t, tinyStaging)
	release := blockStore(t, h)
	d := h.Start()
	stall(h, d, "app.log")
	for path, want := range map[string]int{"/healthz": http.StatusOK, "/readyz": http.StatusServiceUnavailable} {
		got, _ := d.Get(path)
		equal(t, path, got, want)
	}
	out, err := h.Run("status", "--state-dir", h.State)
	rig.Must(t, err)
	rig.Contains(t, out, "PAUSED", "hdfs.maxStagedBytes")

	var status agent.Status
	out, _ = h.Run("status", "--state-dir", h.State, "--json")
	rig.Must(t, json.Unmarshal([]byte(out), &status))
	if f := status.Flows[0]; f.State != agent.Paused || f.StagedEvents == 0 || f.Problem.Remedy == "" || status.PID != d.PID {
		t.Errorf("status: %s", out)
	}
	release()
	d.AwaitLog("resumed")
	finish(h, d, h.Count())
	out, _ = h.Run("status", "--state-dir", h.State)
	rig.Contains(t, out, "no agent is running")
}

func TestTap(t *testing.T) {
	h := host(t)
	h.State += "/" + strings.Repeat("longer-than-a-socket-address/", 5)
	d := h.Start()
	for stage, want := range map[string]string{"r1": `\u001b[2J`, "r1.when": `"timestamp":"17096`, "k1": `"timestamp":"17096`, "rejects": `"reject.reason":"invalid_json"`} {
		tap := rig.Launch(t, h.Command(t.Context(), "tap", "--state-dir", h.State, "--limit", "2", stage))
		rig.Eventually(t, "a sample", func() bool {
			h.Append("app.log", "\x1b[2J\n"+h.Lines(1))
			return strings.Count(tap.Log(), "\n") == 2
		})
		rig.Must(t, tap.Wait())
		rig.Contains(t, tap.Log(), want)
	}
	out, _ := h.Run("tap", "--state-dir", h.State, "nope")
	rig.Contains(t, out, "the stages are r1, r1.clean, r1.when, c1, k1 and rejects")
	info, err := os.Stat(h.State + "/run")
	rig.Must(t, err)
	equal(t, "the socket's folder", info.Mode().Perm(), 0o700)
	if code, _ := d.Get("/tap?stage=r1&rate=1"); code != http.StatusNotFound {
		t.Errorf("the network port answers /tap with %d", code)
	}
}

func TestCheckConnect(t *testing.T) {
	h := host(t)
	h.Log("app.log", 1)
	out, err := h.Run("check", "-f", h.Config, "--connect")
	rig.Must(t, err)
	rig.Contains(t, out, "can read 1 files", "Asia/Shanghai", "lands in "+h.Root+"/20", "can write there")
	equal(t, "files made", fmt.Sprint(rig.Files(t, h.Dir)), "[agent.conf in/app.log]")

	blockStore(t, h)
	rig.Must(t, os.RemoveAll(h.In))
	out, err = h.Run("check", "-f", h.Config, "--connect")
	equal(t, "failures", strings.Count(out, "FAILED"), 2)
	equal(t, "failed", err != nil, true)
}

func TestQuickStart(t *testing.T) {
	h := host(t)
	rig.Must(t, os.CopyFS(h.Dir+"/conf", os.DirFS("../../conf")))
	run := func() string {
		c := h.Command(t.Context(), "agent", "-f", "conf/quickstart.conf", "--once")
		c.Stderr = io.Discard
		out, err := c.Output()
		rig.Must(t, err)
		return string(out)
	}
	tables, _, _ := strings.Cut(run(), "Read 15 events")
	rig.Contains(t, tables, "./out/2024-03-05       7", "./out/2024-03-06       5", "invalid_json")
	rig.Contains(t, rig.Read(t, "../../README.md"), tables)
	rig.Contains(t, run(), "Read 0 events")
	rig.Must(t, os.RemoveAll(h.Out))
	rig.Contains(t, run(), "12 delivered")
}
