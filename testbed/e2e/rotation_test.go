package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"millrace/testbed/rig"
)

func TestT1Rename(t *testing.T) {
	eachPattern(t, func(t *testing.T, h *rig.Host) {
		rotate := func(to string) {
			h.Log("app.log", 5)
			rename(t, h, "app.log", to)
			h.Log(to, 10)
			h.Log("app.log", 20)
		}
		h.Log("app.log", 1000)
		d := h.Start()
		d.AwaitStaged(1000)
		rotate("app.log.1")
		d.AwaitStaged(h.Count())
		d.Stop()

		before := h.Count()
		rename(t, h, "app.log.1", "app.log.2")
		rotate("app.log.1")
		d = h.Start()
		d.AwaitStaged(h.Count() - before)
		d.Kill()
		rotate("any-name.txt")
		h.Once()
		h.Check(h.Out)
	})
}

func TestSeveralRotationsWithCompressionWhileStopped(t *testing.T) {
	eachPattern(t, func(t *testing.T, h *rig.Host) {
		h.Append("app.log.9.gz", rig.Gzipped(`{"older than":"the first start"}`+"\n"))
		h.Log("app.log", 100)
		h.Once()
		for _, name := range []string{"app.log.3", "app.log.2", "app.log.1"} {
			h.Log("app.log", 20_000)
			rename(t, h, "app.log", name)
			compress(t, h, name)
		}
		h.Log("app.log", 10)
		if out := h.Once(); strings.Contains(out, "gone") || strings.Contains(out, "not read") {
			t.Errorf("nothing is amiss, yet:\n%s", out)
		}
		h.Once()
		h.Check(h.Out)
	})
}

func TestT2CopyTruncate(t *testing.T) {
	eachPattern(t, func(t *testing.T, h *rig.Host) {
		rotate := func(to string) {
			h.Log("app.log", 7)
			h.Append(to, rig.Read(t, h.Path("app.log")))
			size := len(rig.Read(t, h.Path("app.log")))
			rig.Must(t, os.Truncate(h.Path("app.log"), 0))
			h.Log("app.log", size/40) // past the old offset
		}
		h.Log("app.log", 100)
		d := h.Start()
		d.AwaitStaged(100)
		d.Signal(syscall.SIGSTOP) // so that all of it falls between two polls
		rotate("app.log.1")
		d.Signal(syscall.SIGCONT)
		d.AwaitStaged(h.Count())
		rotate("app.log.2")
		d.AwaitStaged(h.Count())
		equal(t, "gaps", d.Metric("millrace_gaps_total"), 0)
		d.Stop()
		rotate("any-name.txt")
		h.Once()
		h.Check(h.Out)
	})
}

func TestT2SlowCopyIsNotReadTwice(t *testing.T) {
	h := host(t)
	h.Log("app.log", 100)
	h.Append("app.log.1", rig.Read(t, h.Path("app.log")))
	h.Log("app.log", 3) // too late for the copy
	d := h.Start()
	d.AwaitStaged(103)
	d.Kill()
	h.Once()
	rig.Must(t, os.Truncate(h.Path("app.log"), 0))
	h.Log("app.log", 10)
	h.Once()
	h.Check(h.Out)
}

func TestT2TruncationWithoutACopyIsAGap(t *testing.T) {
	h := host(t)
	h.Log("app.log", 100)
	d := h.Start()
	d.AwaitStaged(100)
	rig.Write(t, h.Path("app.log"), h.Lines(200))
	d.AwaitMetric(1, "millrace_gaps_total")
	d.AwaitLog("possible gap")
	rig.Contains(t, d.Log(), h.Path("app.log"))
	finish(h, d, 300)
}

func TestT3HoleAfterTruncation(t *testing.T) {
	h := host(t)
	h.Log("app.log", 10)
	d := h.Start()
	d.AwaitStaged(10)
	writer, err := os.OpenFile(h.Path("app.log"), os.O_WRONLY|os.O_TRUNC, 0)
	rig.Must(t, err)
	_, err = writer.WriteAt([]byte(h.Lines(1)), 100<<20)
	rig.Must(t, err)
	rig.Must(t, writer.Close())
	d.AwaitStaged(11)
	smallInMemory(t, d)
	finish(h, d, 11)
	equal(t, "rejects", len(rejects(t, h)), 0)
}

func TestT4ReusedInode(t *testing.T) {
	h := host(t)
	h.Log("app.log", 10)
	h.Once()
	// A link keeps the number for the new file, which a file system would only usually hand out again.
	rig.Must(t, os.Link(h.Path("app.log"), h.Dir+"/inode"))
	rig.Must(t, os.Remove(h.Path("app.log")))
	rig.Write(t, h.Dir+"/inode", h.Lines(50))
	rig.Must(t, os.Rename(h.Dir+"/inode", h.Path("app.log")))
	h.Once()
	h.Check(h.Out)
}

func TestT5FilesThatBeginAlike(t *testing.T) {
	h := host(t)
	title := strings.Repeat("# the same 4 KB of title\n", 170)
	for _, name := range []string{"app.a.log", "app.b.log"} {
		h.Append(name, title+h.Lines(30))
	}
	d := h.Start()
	d.AwaitStaged(60)
	rename(t, h, "app.a.log", "app.a.log.1")
	h.Append("app.a.log", title)
	d.AwaitMetric(3*170, "millrace_events_rejected_total")
	h.Log("app.a.log", 5)
	finish(h, d, 65)
	equal(t, "title lines", len(rejects(t, h)), 3*170)
}

func TestT8LastLineWithoutNewline(t *testing.T) {
	eachPattern(t, func(t *testing.T, h *rig.Host) {
		h.Append("app.log", strings.TrimSuffix(h.Lines(3), "\n"))
		d := h.Start()
		d.AwaitStaged(2)
		rename(t, h, "app.log", "app.log.1")
		finish(h, d, 3)
	})
}

func TestT10DeletedFilesAreDrained(t *testing.T) {
	h := host(t, tinyStaging, "a1.channels.c1.byteCapacity = 1")
	release := blockStore(t, h)
	d := h.Start()
	stall(h, d, "app.log")
	held := 0
	for i := range 50 {
		name := fmt.Sprintf("app.%d.log", i)
		h.Log(name, 100)
		held += len(rig.Read(t, h.Path(name)))
		rig.Eventually(t, "the file to be opened", func() bool { return strings.Contains(descriptors(t, d), h.Path(name)) })
		rig.Must(t, os.Remove(h.Path(name)))
	}
	d.AwaitMetric(held, "millrace_held_bytes")
	release()
	d.AwaitStaged(h.Count())
	rig.Eventually(t, "deleted files to be closed", func() bool { return !strings.Contains(descriptors(t, d), "(deleted)") })
	equal(t, "gaps", d.Metric("millrace_gaps_total"), 0)
	finish(h, d, h.Count())
}

func TestT10HeldBytesHaveALimitOnRequest(t *testing.T) {
	h := host(t, tinyStaging, "a1.channels.c1.byteCapacity = 1", "a1.sources.r1.maxHeldBytes = 10")
	blockStore(t, h)
	d := h.Start()
	stall(h, d, "app.log")
	h.Log("app.log", 30_000) // more than the reader can hold
	rig.Eventually(t, "the reader to wait", func() bool { return d.Metric("millrace_pending_bytes", `kind="source"`) > 0 })
	h.Append("app.other", "twelve bytes\n")
	rig.Eventually(t, "the file to be opened", func() bool { return strings.Contains(descriptors(t, d), "app.other") })
	rig.Must(t, os.Remove(h.Path("app.other")))
	d.AwaitMetric(1, "millrace_gaps_total")
	equal(t, "bytes given up", d.Metric("millrace_gap_bytes_total"), 13)
}

func TestT11FastRotation(t *testing.T) {
	h := host(t, tinyStaging+"000000")
	release := blockStore(t, h)
	d := h.Start()
	for i := range 500 {
		h.Log("app.log", rig.Scaled(2000))
		rename(t, h, "app.log", fmt.Sprintf("app.log.%d", i))
	}
	release()
	finish(h, d, h.Count())
}

func TestT13Symlinks(t *testing.T) {
	h := host(t, "a1.sources.r1.filegroups = f1 f2", "a1.sources.r1.filegroups.f1 = @IN@/current/app.log", "a1.sources.r1.filegroups.f2 = @IN@/pod.*")
	point := func(link, target string) {
		rig.Must(t, os.Symlink(target, h.Path("new-link")))
		rename(t, h, "new-link", link)
	}
	for _, dir := range []string{"v1", "v2", "v3", "real"} {
		rig.Must(t, os.Mkdir(h.Path(dir), 0o755))
	}
	point("current", "v1")
	point("pod-link", "pod-target")
	point("pod-far", "real/0.log")
	for _, name := range []string{"v1/app.log", "pod-target", "real/0.log"} {
		h.Log(name, 10)
	}
	d := h.Start()
	d.AwaitStaged(30)

	h.Append("v1/app.log", strings.TrimSuffix(h.Lines(2), "\n"))
	h.Log("v2/app.log", 10)
	point("current", "v2")
	rename(t, h, "real/0.log", "real/0.log.20240305-120000")
	h.Log("real/0.log.20240305-120000", 3)
	h.Log("real/0.log", 3)
	d.AwaitStaged(h.Count())
	d.Stop()

	h.Log("v2/app.log", 4)
	h.Log("v3/app.log", 4)
	point("current", "v3")
	h.Once()
	h.Check(h.Out)
}

func TestT14ManyFiles(t *testing.T) {
	h := host(t)
	h.Wrapper = []string{"prlimit", "--nofile=256"}
	files := rig.Scaled(50_000)
	for i := range files {
		h.Log(fmt.Sprintf("app.%d.log", i), 1)
	}
	h.Once()
	d := h.Start()
	for i := range 10 {
		h.Log(fmt.Sprintf("app.%d.log", i*7), 10)
	}
	d.AwaitStaged(100)
	if open := strings.Count(descriptors(t, d), "\n"); open > 128 {
		t.Errorf("%d descriptors are open", open)
	}
	equal(t, "errors", d.Metric("millrace_errors_total")+d.Metric("millrace_failing"), 0)
	d.Stop()
	h.Check(h.Out)
}

func TestRecursiveGlob(t *testing.T) {
	h := host(t, `a1.sources.r1.filegroups.f1 = @IN@/**/logs-*/.*[.]log`)
	write := func(dir string, wanted bool) {
		rig.Must(t, os.MkdirAll(h.Path(dir), 0o755))
		if wanted {
			h.Log(dir+"/a.log", 2)
		} else {
			h.Append(dir+"/a.log", `{"not":"wanted"}`+"\n")
		}
	}
	write("logs-a", true)
	write("x/y/logs-b", true)
	write("x/other", false)
	write(".hidden/logs-c", false)
	rig.Must(t, os.Symlink(h.In, h.Path("x/loop")))
	d := h.Start()
	write("made/later/logs-d", true)
	finish(h, d, 6)
}

func TestGzipIsReadOnlyOnRequest(t *testing.T) {
	h := host(t)
	h.Log("app.log", 5)
	h.Append("app.log.1.gz", rig.Gzipped(h.Lines(20_000)))
	h.Append("app.log.2.bz2", "BZh91AY&SY\n")
	rig.Contains(t, h.Once(), "5 delivered, 0 filtered, 0 rejected")
	h.Append("app.dropped-in.gz", rig.Gzipped(h.Lines(7))+rig.Gzipped(strings.TrimSuffix(h.Lines(7), "\n")))
	rig.Contains(t, h.Once(), "Read 0 events", "backfillGzip")

	h.Configure(job("a1.sources.r1.backfillGzip = true")...)
	h.Append("app.log.gz", rig.Gzipped(rig.Read(t, h.Path("app.log")))) // gzip -k
	h.Once()
	h.Once()
	h.Check(h.Out)
}

func TestDamagedGzipGivesWhatItCanAndAGap(t *testing.T) {
	h := host(t, "a1.sources.r1.backfillGzip = true")
	h.Append("app.log.gz", rig.Gzipped(h.Lines(100))+rig.Gzipped("cut short\n")[:12])
	rig.Contains(t, h.Once(), "cut short or damaged")
	h.Check(h.Out)
}

func descriptors(t *testing.T, d *rig.Daemon) (targets string) {
	links, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", d.PID))
	rig.Must(t, err)
	for _, link := range links {
		target, _ := os.Readlink(link) // it may have been closed since
		targets += target + "\n"
	}
	return targets
}

// smallInMemory checks a bound that an agent which held its input would be far above.
func smallInMemory(t *testing.T, d *rig.Daemon) {
	t.Helper()
	limit := 96 << 10
	if rig.Race {
		limit *= 6
	}
	_, status, _ := strings.Cut(rig.Read(t, fmt.Sprintf("/proc/%d/status", d.PID)), "VmHWM:")
	var peak int
	if _, err := fmt.Sscan(status, &peak); err != nil || peak > limit {
		t.Errorf("the peak memory was %d KiB (%v)", peak, err)
	}
}
