package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"millrace/internal/warehouse"
	"millrace/testbed/rig"
	"millrace/testbed/workload"
)

const markers = "a1.sinks.k1.hdfs.successMarker = true\na1.sinks.k1.hdfs.lateness = 1s\n"

// night is a time zone whose midnight is about to come.
type night struct {
	zone     *time.Location
	midnight time.Time
}

func comingNight() night {
	midnight := time.Now().Add(20 * time.Second).Truncate(time.Minute).Add(time.Minute).UTC()
	offset := -(midnight.Hour()*60 + midnight.Minute())
	if offset < -12*60 {
		offset += 24 * 60
	}
	zone := time.FixedZone(time.Now().In(time.FixedZone("", offset*60)).Format("GMT-07:00"), offset*60)
	return night{zone, midnight.In(zone)}
}

func (n night) keys() string       { return markers + "a1.sinks.k1.hdfs.timeZone = " + n.zone.String() }
func (n night) day(ago int) string { return n.midnight.AddDate(0, 0, -ago).Format(time.DateOnly) }

func awaitWriters(t *testing.T, root string, count int) {
	t.Helper()
	rig.Eventually(t, "writers to register", func() bool { found, _ := filepath.Glob(root + "/_millrace/*/writers/*@*"); return len(found) >= count })
}

// backdate makes it look as if the root's first writer had registered three days ago.
func backdate(t *testing.T, root string) {
	layouts, _ := filepath.Glob(root + "/_millrace/*/layout.json")
	text := regexp.MustCompile(`"since":"[^"]*"`).ReplaceAllString(rig.Read(t, layouts[0]), `"since":"`+time.Now().AddDate(0, 0, -3).Format(time.RFC3339)+`"`)
	rig.Write(t, layouts[0], text)
}

// status returns a command's exit status, or -1 if it did not run to its end.
func status(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	} else if err != nil {
		return -1
	}
	return 0
}

func buckets(t *testing.T, h *rig.Host, root string) map[string]warehouse.Bucket {
	out, err := h.Run("buckets", "file://"+root, "--json")
	rig.Must(t, err)
	all := map[string]warehouse.Bucket{}
	for line := range strings.Lines(out) {
		var b warehouse.Bucket
		rig.Must(t, json.Unmarshal([]byte(line), &b))
		all[b.Name] = b
	}
	return all
}

// acrossMidnight has three hosts log through the night: one steady, one frozen for a while, one dead for longer.
// Whenever the day has its marker, all of its lines must be there.
func acrossMidnight(t *testing.T, n night, root string, hosts [3]*rig.Host, deadOneIsNamed func() bool) {
	var daemons [3]*rig.Daemon
	for i, h := range hosts {
		daemons[i] = h.Start()
	}
	book, ending := &hosts[0].Book, n.day(1)
	write := func(h *rig.Host, id int, at time.Time) {
		h.Append("app.log", book.Expect(at.In(n.zone).Format(time.DateOnly), fmt.Sprintf(`{"id":%d,"ts":%d}`, id, at.UnixMilli())))
	}
	write(hosts[0], -1, n.midnight.AddDate(0, 0, 6)) // a wrong clock closes nothing
	marked := func() bool { _, err := os.Stat(root + "/" + ending + "/_SUCCESS"); return err == nil }

	stopWriting := rig.Repeat(t, 10*time.Millisecond, func(i int) { write(hosts[i%3], i, time.Now()) })
	checkMarked := func(int) {
		if lines := 0; marked() {
			err := workload.EachLine(root+"/"+ending, func(string, []byte) { lines++ })
			if want := book.CountIn(ending); err != nil || lines != want || time.Now().Before(n.midnight) {
				t.Errorf("%s is marked with %d of its %d lines (%v)", ending, lines, want, err)
			}
		}
	}
	stopChecking := rig.Repeat(t, 20*time.Millisecond, checkMarked)

	time.Sleep(time.Until(n.midnight.Add(-2 * time.Second)))
	daemons[1].Signal(syscall.SIGSTOP)
	daemons[2].Kill()
	time.Sleep(time.Until(n.midnight.Add(3 * time.Second)))
	daemons[1].Signal(syscall.SIGCONT)
	rig.Eventually(t, "the dead host to be named", deadOneIsNamed)
	out, err := hosts[0].Run("wait", "file://"+root+"/"+ending, "--timeout=1s")
	equal(t, "the status of a wait that times out", status(err), 2)
	rig.Contains(t, out, "held open by")

	daemons[2] = hosts[2].Start()
	for day, want := range map[string]int{ending: 0, n.day(2): 0, n.day(30): 3} { // the second has no events
		out, err = hosts[0].Run("wait", "file://"+root+"/"+day, "--timeout=90s")
		equal(t, "the status of a wait for "+day+": "+out, status(err), want)
	}
	stopWriting()
	stopChecking()
	equal(t, "marked", marked(), true)
	checkMarked(0)
	write(hosts[0], -2, n.midnight.Add(-time.Second))
	for i, d := range daemons {
		d.Stop()
		hosts[i].Once()
	}
}

func TestMarkerWaitsForEveryHost(t *testing.T) {
	t.Parallel()
	n, root := comingNight(), t.TempDir()
	var hosts [3]*rig.Host
	for i := range hosts {
		hosts[i] = rig.New(t)
		hosts[i].Root = "file://" + root
		hosts[i].Configure(job(n.keys(), []string{"", fileChannel, rig.Gzip}[i])...)
	}
	d := hosts[0].Start()
	awaitWriters(t, root, 1)
	d.Stop()
	backdate(t, root)

	acrossMidnight(t, n, root, hosts, func() bool { return len(buckets(t, hosts[0], root)[n.day(1)].HeldBy) == 1 })
	hosts[0].Check(root)
	all := buckets(t, hosts[0], root)
	if b := all[n.day(1)]; b.State != warehouse.Complete || b.Late != 1 || b.Events != int64(hosts[0].CountIn(n.day(1))) {
		t.Errorf("the day: %+v", b)
	}
	equal(t, "next week", all[n.day(-6)].State, warehouse.Open)
	entries, _ := filepath.Glob(root + "/_millrace/*/writers/?*@*")
	equal(t, "entries for three writers", len(entries), 3)
}

// bySecond files events in buckets of two seconds for each table, so that buckets end all the time.
const bySecond = byTable + "\n" + markers + `a1.sinks.k1.hdfs.path = @OUT@/%{tableName}/%s
a1.sinks.k1.hdfs.round = true
a1.sinks.k1.hdfs.roundValue = 2`

// logNow writes lines for a bucket that begins after this moment, and returns its folder.
func logNow(h *rig.Host, lines int) string {
	second := time.Now().Unix()/2*2 + 2
	folder, text := fmt.Sprint("orders/", second), ""
	for range lines {
		text += h.Expect(folder, fmt.Sprintf(`{"table":"orders","id":%d,"ts":%d}`, h.Count(), second))
	}
	h.Append("app.log", text)
	return folder
}

func awaitRegistration(h *rig.Host, d *rig.Daemon) {
	h.Append("app.log", h.Expect("_undated", fmt.Sprintf(`{"pid":%d}`, d.PID)))
	d.AwaitStaged(1)
}

func TestRetiringAWriter(t *testing.T) {
	h, gone, backfill := host(t, bySecond), rig.New(t), rig.New(t)
	gone.Root, backfill.Root = h.Root, h.Root
	dead := gone.Configure(job(bySecond)...).Start()
	awaitRegistration(gone, dead)
	dead.Stop()
	rig.Eventually(t, "the dead writer to be named, though it makes no folder", func() bool {
		out, _ := h.Run("buckets", "./out")
		return regexp.MustCompile(`\*/\d+ is held open by`).MatchString(out)
	})
	backfill.Configure(job(bySecond)...).Once() // it does not stay registered
	d := h.Start()
	awaitRegistration(h, d)
	folder := logNow(h, 5)

	var held []warehouse.Holder
	rig.Eventually(t, "one writer to hold the bucket", func() bool { held = buckets(t, h, h.Out)[folder].HeldBy; return len(held) == 1 })
	out, _ := h.Run("buckets", "-f", h.Config)
	rig.Contains(t, out, folder+" is held open by "+held[0].Writer, "█", "unmarked")
	out, _ = h.Run("retire", "./out", "nobody")
	rig.Contains(t, out, `no writer "nobody"`)
	out, _ = h.Run("wait", "./out")
	rig.Contains(t, out, "is a root")
	_, err := h.Run("retire", "./out", held[0].Writer)
	rig.Must(t, err)
	equal(t, "after the retirement", buckets(t, h, h.Out)[folder].State, warehouse.Complete)
	_, err = h.Run("wait", "-f", h.Config, strings.Replace(folder, "orders", "no-events", 1), "--timeout=0")
	rig.Must(t, err)
}

// completeBucket publishes lines in many small files, and waits for their marker.
func completeBucket(t *testing.T, h *rig.Host, keys ...string) (folder string) {
	d := h.Configure(job(append(keys, bySecond, "a1.sinks.k1.hdfs.rollCount = 5")...)...).Start()
	awaitRegistration(h, d)
	folder = logNow(h, 200)
	if out, err := h.Run("wait", "-f", h.Config, folder, "--timeout=90s"); err != nil {
		t.Fatal(out, err)
	}
	d.Stop()
	return folder
}

func TestAudit(t *testing.T) {
	h := host(t)
	folder := completeBucket(t, h)
	out, err := h.Run("audit", "out")
	rig.Must(t, err)
	rig.Contains(t, out, "41 files with 201 events are as published")

	files, _ := filepath.Glob(h.Out + "/" + folder + "/Flume*")
	rig.Must(t, os.Remove(files[0]))
	rig.Write(t, files[1], strings.Replace(rig.Read(t, files[1]), "orders", "ORDERS", 1))
	rig.Must(t, os.Truncate(files[2], 10))
	rig.Write(t, h.Out+"/"+folder+"/stranger\x1b[2J", "x")
	rig.Must(t, os.RemoveAll(h.Out+"/_undated"))
	out, err = h.Run("audit", "out")
	equal(t, "status", status(err), 2)
	name := func(i int) string { return `"` + folder + "/" + filepath.Base(files[i]) }
	rig.Contains(t, out, "missing "+name(0), "altered "+name(1), "altered "+name(2), `foreign "`+folder+`/stranger\x1b[2J`, `missing "_undated/`, "5 files are not")

	out, _ = h.Run("compact", "out/"+folder)
	rig.Contains(t, out, "checksum") // it does not launder a damaged file
}

// compactUnderKills merges a bucket while compactors are killed and overlap, and a late writer adds to it.
func compactUnderKills(t *testing.T, h *rig.Host, folder string) {
	h.Env = append(h.Env, "TMPDIR="+t.TempDir())
	compact := func(target int) *rig.Daemon {
		return rig.Launch(t, h.Command(t.Context(), "compact", "-f", h.Config, "--target-size", fmt.Sprint(target)))
	}
	late := h.Start()
	for i := range 12 {
		h.Append("app.log", h.Expect(folder, fmt.Sprintf(`{"table":"orders","late":%d,"ts":%s}`, i, filepath.Base(folder))))
		first, second := compact(500+i*200), compact(800+i*200)
		time.Sleep(time.Duration(10+i*i*3) * time.Millisecond)
		first.Kill()
		second.Kill()
	}
	late.AwaitStaged(12)
	late.Stop()
	rig.Must(t, compact(1<<20).Wait())
	out, err := h.Run("audit", "-f", h.Config, folder)
	rig.Must(t, err)
	rig.Contains(t, out, "1 files with 212 events are as published")
	_, err = h.Run("wait", "-f", h.Config, folder, "--timeout=0")
	rig.Must(t, err)
}

func TestCompact(t *testing.T) {
	h := host(t)
	folder := completeBucket(t, h, rig.Gzip)
	compactUnderKills(t, h, folder)
	h.Check(h.Out)

	marker := h.Out + "/" + folder + "/_SUCCESS"
	rig.Must(t, os.Remove(marker)) // as the kill of one of two compactors can
	out, err := h.Run("compact", "out")
	rig.Must(t, err)
	rig.Contains(t, out, "_undated: 1 files, now 1 (not complete)")
	equal(t, "the marker", rig.Read(t, marker), "")
}

func TestTargetFileSize(t *testing.T) {
	const target = 300 << 10
	h := host(t, rig.Gzip, "a1.sinks.k1.hdfs.targetFileSize = 300KiB", "a1.sinks.k1.hdfs.path = @OUT@")
	_, err := workload.Shape{Lines: 30_000}.Write(h.In)
	rig.Must(t, err)
	h.Once()
	files := rig.Files(t, h.Out)
	for _, name := range files[:len(files)-1] {
		if size := len(rig.Read(t, h.Out+"/"+name)); size < target*95/100 || size > target*105/100 || len(files) < 5 {
			t.Errorf("%s of %d files has %d bytes", name, len(files), size)
		}
	}
}
