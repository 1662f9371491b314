package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"millrace/testbed/rig"
)

func TestT7HalfALine(t *testing.T) {
	h := host(t, "a1.sources.r1.idleTimeout = 1000")
	h.Log("app.log", 1)
	line := h.Lines(1)
	h.Append("app.log", line[:20])
	d := h.Start()
	time.Sleep(10 * time.Second) // past the idle timeout, at which Flume sends the half
	d.Stop()
	d = h.Start()
	h.Append("app.log", line[20:])
	finish(h, d, 1)
	equal(t, "rejects", len(rejects(t, h)), 0)
}

func TestOnceTakesALastLineAndNotItsLateNewline(t *testing.T) {
	h := host(t, plainText)
	h.Append("app.log", strings.TrimSuffix(h.Expect(".", "first"), "\n"))
	h.Once()
	h.Append("app.log", "\r\n"+h.Expect(".", "second")+h.Expect(".", ""))
	h.Once()
	h.Check(h.Out)
}

func TestT9OversizedLine(t *testing.T) {
	h := host(t)
	first := h.Lines(1)
	h.Append("app.log", first)
	d := h.Start()
	for range 200 {
		h.Append("app.log", strings.Repeat("x", 1<<20))
	}
	h.Append("app.log", "\n"+h.Lines(1))
	d.AwaitStaged(2)
	smallInMemory(t, d)
	d.Kill()
	h.Log("app.log", 1)
	h.Once()
	h.Check(h.Out)
	if all := rejects(t, h); len(all) != 1 || all[0].Reason != "line_too_long" || all[0].File != h.Path("app.log") || all[0].Offset != len(first) {
		t.Errorf("rejects: %.200v", all)
	}
}

func TestT16Multiline(t *testing.T) {
	// The offset in the file's name puts each record in a file of its own.
	h := host(t, plainText, `a1.sources.r1.multiline.start = ^[0-9]`, "a1.sources.r1.multiline.timeout = 3s", tinyStaging, rollFast,
		"a1.sinks.k1.hdfs.filePrefix = at%{byteoffset}", "a1.sources.r1.byteOffsetHeader = true")
	release := blockStore(t, h)
	d := h.Start()
	const one, two, three = "1 start\n", "2 Exception\r\n  at a\r\n\n  at b\n", "3 Error\n  at c\n"
	h.Append("app.log", one+two[:13])
	d.AwaitStaged(1)
	d.Kill() // in the middle of the second record
	h.Append("app.log", two[13:]+three)
	d = h.Launch()
	d.AwaitLog("paused")
	release()
	d.AwaitPublished(3) // the last one by its timeout
	h.Append("app.log", "4 cut\n  at d\n")
	rename(t, h, "app.log", "app.log.1")
	h.Append("app.log", "  at e\n5 next\n")
	d.AwaitStaged(6)
	d.Stop()

	records := map[string]bool{}
	for _, file := range rig.Files(t, h.Out) {
		records[strings.SplitN(file, ".", 2)[0]+" "+rig.Read(t, h.Out+"/"+file)] = true
	}
	for _, want := range []string{"at0 " + one, "at8 2 Exception\n  at a\n\n  at b\n", "at37 " + three, "at52 4 cut\n  at d\n", "at0   at e\n", "at7 5 next\n"} {
		if !records[want] || len(records) != 6 {
			t.Errorf("missing %q in %v", want, records)
		}
	}
}

func TestT17AsPeopleSaveFiles(t *testing.T) {
	t.Parallel()
	in := func(e encoding.Encoding) func(string) string {
		return func(text string) string {
			encoded, err := e.NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
			rig.Must(t, err)
			return encoded
		}
	}
	check := func(name, charset string, rejected int, save func(string) string) {
		t.Run(name, func(t *testing.T) {
			h := host(t, "a1.sources.r1.inputCharset = "+charset)
			// 上 and ਊ hold the byte of a newline in UTF-16.
			text := save(h.Lines(rig.Scaled(20_000)) + h.Expect("2024-03-06", fmt.Sprintf(`{"a":"上一%s","ts":%d}`, map[bool]string{true: "ਊĀ"}[charset != "GBK"], rig.Midnight)))
			cut := len(text)/2 | 1 // in mid-character, perhaps
			h.Append("app.log", text[:cut])
			d := h.Start()
			d.AwaitStaged(1)
			d.Stop()
			h.Append("app.log", text[cut:])
			h.Once()
			h.Check(h.Out)
			equal(t, "rejects", len(rejects(t, h)), rejected)
		})
	}
	check("BOM and CRLF", "", 0, in(unicode.UTF8BOM))
	check("blank lines", "", 0, func(text string) string { return "\n" + strings.ReplaceAll(text, "\n", "\n \r\n\n") })
	check("title line", "", 1, func(text string) string { return "Exported from the shop\n" + text })
	check("GBK", "GBK", 0, in(simplifiedchinese.GBK))
	check("UTF-16LE by its mark", "", 0, in(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)))
	check("UTF-16BE by its mark", "UTF-16", 0, in(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)))
	check("UTF-16BE without", "UTF-16BE", 0, in(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)))
}

func TestT17OtherBytesPassUnchanged(t *testing.T) {
	h := host(t)
	for _, text := range []string{"\xc9\xcc\xc6\xb7", "stray \xff byte"} {
		h.Append("app.log", h.Expect("2024-03-06", fmt.Sprintf(`{"a":"%s","ts":%d}`, text, rig.Midnight)))
	}
	h.Append("app.log", "not JSON \xff\x1b[31m\n")
	h.Once()
	h.Check(h.Out)
	equal(t, "rejected bytes", string(rejects(t, h)[0].BodyBase64), "not JSON \xff\x1b[31m")
}

func TestGoesOnFromFlumesPositions(t *testing.T) {
	h := host(t, onlyLiveLog, "a1.sources.r1.positionFile = @DIR@/position.json")
	sent := strings.Repeat(`{"Flume":"sent this"}`+"\n", 100)
	h.Append("app.log", sent+h.Lines(5))
	info, err := os.Stat(h.Path("app.log"))
	rig.Must(t, err)
	rename(t, h, "app.log", "app.log.1") // after Flume stopped
	h.Log("app.log", 5)

	rig.Write(t, h.Dir+"/position.json", `[{"inode":1,`)
	out, _ := h.TryOnce()
	rig.Contains(t, out, "cannot go on from Flume's positions", "move it away")
	rig.Must(t, os.WriteFile(h.Dir+"/position.json", fmt.Appendf(nil, `[{"inode":%d,"pos":%d,"file":%q}]`,
		info.Sys().(*syscall.Stat_t).Ino, len(sent), h.Path("app.log")), 0o644))
	rig.Contains(t, h.Once(), "going on from Flume's positions", "backlog=")
	h.Once()
	h.Check(h.Out)
}

func TestSkipToEndAppliesToTheFirstStartOnly(t *testing.T) {
	h := host(t, "a1.sources.r1.skipToEnd = true")
	line := h.Lines(1)
	h.Append("app.log", `{"old":1}`+"\n"+line[:9])
	h.Start().Kill()
	h.Append("app.log", line[9:])
	h.Log("app.made-while-stopped", 3)
	h.Once()
	h.Check(h.Out)
}

func TestHeadersOfTheSource(t *testing.T) {
	h := host(t, "a1.sources.r1.fileHeader = true", "a1.sources.r1.fileHeaderKey = from", "a1.sources.r1.headers.f1.shop = north",
		"a1.sinks.k1.hdfs.path = @OUT@/%{shop}/%{from}", fileChannel)
	h.Append("app.log", h.Expect("north/"+strings.ReplaceAll(h.Path("app.log"), "/", "%2F"), "{}"))
	h.Once()
	h.Check(h.Out)
}
