package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"millrace/testbed/rig"
)

func eachChannel(t *testing.T, test func(t *testing.T, channel string)) {
	t.Run("memory", func(t *testing.T) { test(t, "") })
	t.Run("file", func(t *testing.T) { test(t, fileChannel) })
}

func TestS1StalledSink(t *testing.T) {
	t.Parallel()
	eachChannel(t, func(t *testing.T, channel string) {
		h := host(t, channel, tinyStaging)
		release := blockStore(t, h)
		d := h.Start("--stop-timeout=1s")
		stall(h, d, "app.log")
		d.Stop()
		h.Log("app.log", 10_000)
		d = h.Launch()
		d.AwaitLog("paused")
		d.Kill()
		release()
		h.Once()
		h.Check(h.Out)
	})
}

// killWhileWriting kills the agent at random moments while its log grows and rotates.
func killWhileWriting(t *testing.T, h *rig.Host, kills int) {
	stop := rig.Repeat(t, 10*time.Millisecond, func(round int) {
		text := h.Lines(100) + "{cut short\n"
		h.Append("app.log", text[:1000])
		h.Append("app.log", text[1000:])
		if round%200 == 199 {
			rename(t, h, "app.log", fmt.Sprintf("app.log.%d", round))
		}
	})
	seed := rand.Uint64()
	t.Logf("seed %d", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	for range kills {
		d := h.Launch()
		// Around the checkpoints, and around the recovery and the uploads that follow each start.
		time.Sleep(time.Duration([]int{0, 950, 1950}[random.IntN(3)]+random.IntN(150)) * time.Millisecond)
		d.Kill()
	}
	stop()
	h.Once()
	equal(t, "rejects", len(rejects(t, h)), h.Count()/100)
}

func TestKills(t *testing.T) {
	t.Parallel()
	eachChannel(t, func(t *testing.T, channel string) {
		h := host(t, channel, rig.Gzip, "a1.sinks.k1.hdfs.rollCount = 1500")
		killWhileWriting(t, h, 10)
		h.Check(h.Out)
	})
}

func TestS2DamagedLedgerIsNotAFirstStart(t *testing.T) {
	h := host(t)
	h.Log("app.log", 10)
	h.Once()
	path := h.State + "/ledger"
	sound := rig.Read(t, path)
	for _, damage := range []func() error{
		func() error { return os.Truncate(path, 0) },
		func() error { return os.Truncate(path, int64(len(sound)-1)) },
		func() error { return os.WriteFile(path, []byte(strings.Replace(sound, "offset", "offsex", 1)), 0o600) },
		func() error { return os.Remove(path) },
	} {
		rig.Must(t, damage())
		out, err := h.TryOnce()
		equal(t, "refused", err != nil, true)
		rig.Contains(t, out, path, "damaged", "Move the whole state directory aside")
		rig.Write(t, path, sound)
	}
	h.Once()
	h.Check(h.Out)
}

func TestS2FailedSaveKeepsTheState(t *testing.T) {
	h := host(t)
	h.Log("app.log", 10)
	h.Once()
	h.Log("app.log", 10)
	for _, limit := range []string{"--fsize=200", "--nofile=6"} {
		h.Wrapper = []string{"prlimit", limit}
		out, err := h.TryOnce("--give-up-after=1s")
		if err == nil {
			t.Errorf("the run succeeded under %s:\n%s", limit, out)
		}
	}
	h.Wrapper = nil
	h.Once()
	h.Check(h.Out)
}

// backlog leaves the logged lines in a file channel, and deletes their log.
func backlog(t *testing.T, h *rig.Host, keys ...string) {
	h.Configure(job(append(keys, fileChannel, "a1.sinks =")...)...)
	out, _ := h.TryOnce()
	rig.Contains(t, out, "events stay in it")
	rig.Must(t, os.Remove(h.Path("app.log")))
	h.Configure(job(append(keys, fileChannel)...)...)
}

func TestS4DamagedSegments(t *testing.T) {
	h := host(t)
	line := func(i int) string {
		return fmt.Sprintf(`{"id":"%05d%s","ts":%d}`, i, strings.Repeat("x", 950), rig.Midnight)
	}
	var text strings.Builder
	for i := range 3000 {
		text.WriteString(line(i) + "\n")
	}
	h.Append("app.log", text.String())
	backlog(t, h, "a1.channels.c1.maxFileSize = 500000")
	segments, _ := filepath.Glob(h.State + "/channel-c1/*.events")

	flipped, removed, cut := rig.Read(t, segments[1]), rig.Read(t, segments[3]), rig.Read(t, segments[len(segments)-1])
	at := strings.Index(flipped[len(flipped)/2:], "xxxx") + len(flipped)/2
	rig.Write(t, segments[1], flipped[:at]+"y"+flipped[at+1:])
	rig.Must(t, os.Remove(segments[3]))
	rig.Must(t, os.Truncate(segments[len(segments)-1], int64(len(cut)-1500)))
	lost := 0
	for i := range 3000 {
		start := strings.Index(flipped, line(i))
		if i >= 2998 || strings.Contains(removed, line(i)) || start >= 0 && start <= at && at < start+len(line(i)) {
			lost++
		} else {
			h.Expect("2024-03-06", line(i))
		}
	}

	d := h.Start()
	d.AwaitStaged(3000 - lost)
	d.AwaitMetric(lost, "millrace_events_lost_total")
	equal(t, "lost", d.Metric("millrace_events_lost_total"), lost)
	finish(h, d, 3000-lost)
	equal(t, "stretches set aside", len(rig.Files(t, h.State+"/channel-c1/damaged")), 2)
}

func TestS5LargeBacklog(t *testing.T) {
	h := host(t)
	chunk := strings.Repeat(fmt.Sprintf(`{"a":"%s","ts":%d}`+"\n", strings.Repeat("x", 1000), rig.Midnight), 1000)
	chunks := rig.Scaled(1000) // ten times the memory that the agent may use
	for range chunks {
		h.Append("app.log", chunk)
	}
	backlog(t, h, rig.Gzip)
	d := h.Start()
	d.AwaitStaged(chunks * 1000)
	smallInMemory(t, d)
	d.Stop()
	equal(t, "segments left", len(rig.Files(t, h.State+"/channel-c1")), 0)
}

func TestFileChannelKeys(t *testing.T) {
	h := host(t, fileChannel, "a1.channels.c1.dataDirs = @DIR@/d1, @DIR@/d2", "a1.channels.c1.capacity = 100", "a1.channels.c1.maxFileSize = 1")
	rig.Must(t, os.Mkdir(h.Dir+"/d1", 0o755))
	rig.Write(t, h.Dir+"/d1/log-1", "Flume's")
	h.Log("app.log", 50_000)
	out, _ := h.TryOnce()
	rig.Contains(t, out, "still holds Flume's own data", "Drain it first")
	equal(t, "Flume's folder", fmt.Sprint(rig.Files(t, h.Dir+"/d1")), "[log-1]")

	rig.Must(t, os.Remove(h.Dir+"/d1/log-1"))
	h.Once()
	h.Check(h.Out)
	used, _ := filepath.Glob(h.Dir + "/d?/millrace-*")
	equal(t, "folders used", len(used), 2)
}

func TestChangedConfigStrandsNothing(t *testing.T) {
	renamed := strings.NewReplacer("r1", "logs", "c1", "disk", "k1", "lake").Replace
	h := host(t)
	h.Log("app.log", 10)
	backlog(t, h)

	h.Configure(job()...)
	out, _ := h.TryOnce()
	rig.Contains(t, out, "c1 still holds 10 events", "put it back")

	release := blockStore(t, h)
	h.Log("app.log", 10)
	h.Configure(renamed(rig.MainJob + fileChannel))
	out, _ = h.TryOnce("--give-up-after=1s")
	rig.Contains(t, out, "gave up", h.Out, "Nothing is lost")
	release()

	// The sink is gone, and its staged files still reach the place that they were meant for.
	h.Configure(job("a1.sinks = k2 k3", "a1.sinks.k2.type = hdfs", "a1.sinks.k3.type = hdfs", "a1.sinks.k2.channel = c1", "a1.sinks.k3.channel = c1",
		"a1.sinks.k2.hdfs.path = ./a", "a1.sinks.k3.hdfs.path = ./b",
		"a1.sinks.k2.hdfs.fileType = DataStream", "a1.sinks.k3.hdfs.fileType = DataStream")...)
	h.Once()
	h.Check(h.Out)
}

func TestStagedFilesFollowACorrectedPath(t *testing.T) {
	h := host(t, "a1.sinks.k1.hdfs.path = file:///dev/null/typo/%Y-%m-%d")
	h.Log("app.log", 10)
	_, err := h.TryOnce("--give-up-after=1s")
	equal(t, "failed", err != nil, true)
	h.Configure(job()...)
	rig.Contains(t, h.Once(), "old destination fails", "\n./out/2024-03-0")
	h.Check(h.Out)
}

func TestDefaultStateDirectory(t *testing.T) {
	h := host(t)
	run := func(config string) string {
		out, _ := h.Run("agent", "-f", config, "--once")
		return out
	}
	h.Log("app.log", 10)
	rig.Contains(t, run(h.Config), "10 delivered", h.Dir+"/.local/state/millrace/a1-")

	copied := h.Dir + "/copy.conf"
	rig.Write(t, copied, rig.Read(t, h.Config))
	rig.Contains(t, run(copied), "has already read these inputs", "--state-dir")
	rig.Must(t, os.Remove(h.Config))
	h.Log("app.log", 1)
	rig.Contains(t, run(copied), "its state moves with it", " 1 delivered")
	h.Check(h.Out)

	h.Configure(job("a1.sinks.k1.hdfs.path = ./elsewhere")...)
	rig.Contains(t, run(h.Config), "11 delivered") // another a1, with a state of its own
	dirs, _ := filepath.Glob(h.Dir + "/.local/state/millrace/*")
	for _, dir := range dirs {
		info, err := os.Stat(dir)
		rig.Must(t, err)
		equal(t, "mode", info.Mode().Perm(), 0o700)
	}
	equal(t, "states", len(dirs), 2)
}

func TestTwoAgentsNeverShareState(t *testing.T) {
	h := host(t)
	d := h.Start()
	out, _ := h.TryOnce()
	rig.Contains(t, out, fmt.Sprintf("in use by process %d", d.PID), h.Config)
	d.Stop()

	h.Config = h.Dir + "/other.conf"
	out, _ = h.Configure(job("a1.sinks.k1.hdfs.path = ./elsewhere")...).TryOnce()
	rig.Contains(t, out, "belongs to agent a1 of", "its own state directory")
}

func TestAnInputKeepsItsPositionInANewSource(t *testing.T) {
	h := host(t, "a1.sources.r1.filegroups = f1 f2", "a1.sources.r1.filegroups.f2 = @IN@/web.*")
	h.Log("app.log", 5)
	h.Log("web.log", 5)
	h.Once()
	h.Log("web.log", 5)
	second := strings.NewReplacer("r1", "r2", "app.*", "web.*").Replace(rig.MainJob)
	h.Configure(second, rig.MainJob, "a1.sources = r1 r2").Once()
	h.Check(h.Out)
}
