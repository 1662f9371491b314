package javatime

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"millrace/testbed/rig"
)

var (
	shanghai = time.FixedZone("", 8*3600)
	now      = time.Date(2024, 1, 10, 0, 0, 0, 0, time.UTC)
)

func TestParse(t *testing.T) {
	check := func(pattern, text, want string) {
		t.Helper()
		p, err := Compile(pattern)
		rig.Must(t, err)
		got := ""
		if ms, ok := p.Parse([]byte(text), shanghai, now); ok {
			got = time.UnixMilli(ms).UTC().Format("2006-01-02 15:04:05.000")
		}
		if got != want {
			t.Errorf("%q by %q gave %q, want %q", text, pattern, got, want)
		}
	}
	check("dd/MMM/yyyy:HH:mm:ss Z", "05/Mar/2024:23:59:59 -0330", "2024-03-06 03:29:59.000")
	check("yyyyMMddHHmmssSSS", "20240305235959999", "2024-03-05 15:59:59.999")
	check("yyyy-MM-dd HH:mm:ss.SSS", "2024-03-05 08:00:00.5", "2024-03-05 00:00:00.500")
	check("yyyy年M月d日 H时", "2024年3月5日 8时", "2024-03-05 00:00:00.000")
	check("yyyy年M月d日", "2024月3日5年", "")
	check("EEE, MMMM d, ''yy 'at' h:mm a z", "Tue, March 5, '24 at 12:30 am GMT+8", "2024-03-04 16:30:00.000")
	check("yyyy-MM-dd H 'o''clock'", "2024-03-05 8 o'clock", "2024-03-05 00:00:00.000")
	check("yyyy-MM-dd'T'''H", "2024-03-05T'8", "2024-03-05 00:00:00.000")
	check("MM/dd/yy hh a", "03/05/24 12 PM", "2024-03-05 04:00:00.000")
	check("MMM d HH:mm:ss", "Dec  5 08:00:00", "2023-12-05 00:00:00.000")
	check("MMM d HH:mm:ss", "Feb  1 08:00:00", "2024-02-01 00:00:00.000")
	check("yyyy-MM-dd[ HH:mm:ssX]", "2016-12-31 23:59:60Z", "2016-12-31 23:59:59.000")
	check("yyyy-MM-dd[ HH:mm:ssX]", "2024-03-05", "2024-03-04 16:00:00.000")
	for _, bad := range []string{"2023-02-29 00", "2024-13-01 00", "2024-03-05 24", "2024-03-05 00 ", "2024-03-05 00 CST", ""} {
		check("yyyy-MM-dd HH[ z]", bad, "")
	}
}

func TestMistakesInPatterns(t *testing.T) {
	for pattern, want := range map[string]string{"YYYY-MM-dd": "use y", "yyyy-MM-DD": "use d", "yyyy-mm-dd": "m is the minute",
		"yyyy-MM-dd hh:mm": "use H", "yyyy-MM-ddTHH": "'T'", "%Y-%m-%d": "Java pattern", "[yyyy-MM-dd": "'['", "yyyy-MM-dd'": "not closed"} {
		if _, err := Compile(pattern); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want a hint with %q", pattern, err, want)
		}
	}
}

func agreesWithGo(t *testing.T, text string) {
	t.Helper()
	got, ok := ISO.Parse([]byte(text), shanghai, now)
	want, err := time.Parse(time.RFC3339Nano, text)
	_, offset := want.Zone()
	if err == nil && len(text) < 40 && max(offset, -offset) <= 18*3600 && !strings.HasSuffix(text, ":60") && (!ok || got != want.UnixMilli()) {
		t.Fatalf("%q gave %d, %t; want %d", text, got, ok, want.UnixMilli())
	}
}

func TestISOAgreesWithGo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		zone := time.FixedZone("", (random.IntN(105)-48)*900)
		agreesWithGo(t, time.Unix(random.Int64N(5e9), random.Int64N(1e9)/int64(1+random.IntN(2)*1e9)).In(zone).Format(time.RFC3339Nano))
	}
}

func FuzzParse(f *testing.F) {
	f.Add("EEE MMM d[ yy] 'x' hh a z", "2024-03-05T23:59:59.999+05:30")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		agreesWithGo(t, text)
		if p, err := Compile(pattern); err == nil {
			p.Parse([]byte(text), shanghai, now)
		}
	})
}
