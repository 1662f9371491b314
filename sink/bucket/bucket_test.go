package bucket

import (
	"math/rand/v2"
	"os"
	"path"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
	"unicode/utf8"

	"millrace/event"
	"millrace/testbed/rig"
)

func router(t *testing.T, dir, prefix string, zone *time.Location, rounding Rounding) *Router {
	t.Helper()
	d, err := Parse(dir)
	p, prefixErr := Parse(prefix)
	if err != nil || prefixErr != nil {
		t.Fatal(err, prefixErr)
	}
	return NewRouter(d, p, zone, rounding)
}

func route(r *Router, ms int64, value string) *Bucket {
	var b event.Batch
	e := b.Append(nil, 0)
	b.SetHeader(e, "h", []byte(value))
	return r.Route(&b, e, ms)
}

func TestEscapes(t *testing.T) {
	const ms = 1709600767089
	host, _ := os.Hostname()
	for template, want := range map[string]string{
		"%Y %y %m %n %d %e %j %D": "2024 24 03 3 05 5 065 03/05/24", "%H %k %I %l %M %S %p %z": "01 1 01 1 06 07 AM +0000",
		"%a %A %b %B %c": "Tue Tuesday Mar March Tue Mar 5 01:06:07 2024", "%s %t 100%% 5%-": "1709600767 1709600767089 100% 5%-",
		"dt=%{h}/%[LOCALHOST]": "dt=v/" + host,
	} {
		if got := route(router(t, template, "p", time.UTC, Rounding{}), ms, "v").Dir; got != want {
			t.Errorf("%s gave %q, want %q", template, got, want)
		}
	}
	for _, template := range []string{"%q", "%{a b}", "%{open", "%[mac]"} {
		if _, err := Parse(template); err == nil {
			t.Errorf("%s was accepted", template)
		}
	}
	rounded := router(t, "%H%M%S", "%s-%t", time.UTC, Rounding{time.Minute, 5})
	if got := route(rounded, ms, "").Key; got != "010500/1709600700-1709600767089" {
		t.Errorf("rounding gave %s", got)
	}
	for _, missing := range []int64{event.NoTime, 0, -1, -8 * 3600_000, 1709600767, 1 << 60} {
		if got := route(router(t, "%{h}/%Y", "%Y.%{none}", time.UTC, Rounding{}), missing, "v"); got.Key != "_undated/none" || !got.Undated {
			t.Errorf("the time %d went to %s", missing, got.Key)
		}
	}
	if got := route(router(t, "%Y-%m-%d", "p", time.UTC, Rounding{}), -86400_001, "").Dir; got != "1969-12-30" {
		t.Errorf("an early time went to %s", got)
	}
}

// The router's arithmetic and caches must agree with formatting each time by itself.
func TestRouterAgreesWithTheCalendar(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, name := range []string{"America/New_York", "Australia/Lord_Howe", "Asia/Kathmandu", "America/Sao_Paulo", "UTC"} {
		zone, err := time.LoadLocation(name)
		rig.Must(t, err)
		days := router(t, "%Y-%m-%d", "p", zone, Rounding{})
		minutes := router(t, "%Y-%m-%d/%H%M", "p", zone, Rounding{time.Minute, 7})
		hours := router(t, "%Y-%m-%d/%H%M", "p", zone, Rounding{time.Hour, 5})
		at := time.Date(2018, 1, 1, 0, 0, 0, 0, zone)
		for range 30_000 {
			at = at.Add(time.Duration(random.Int64N(int64(time.Hour))) - 10*time.Minute)
			day, ms := at.Format("2006-01-02"), at.UnixMilli()
			clock := func(h, m int) string { return day + time.Date(1, 1, 1, h, m, 0, 0, time.UTC).Format("/1504") }
			for r, want := range map[*Router]string{days: day, minutes: clock(at.Hour(), at.Minute()/7*7), hours: clock(at.Hour()/5*5, 0)} {
				if got := route(r, ms, ""); got.Dir != want || !got.End.After(at) || got.End.Sub(at) > 25*time.Hour {
					t.Fatalf("%v went to %s, which ends at %v; want %s", at, got.Dir, got.End, want)
				}
			}
		}
	}
}

func staysInside(t *testing.T, value string) {
	t.Helper()
	_, _ = Parse(value) // must not panic
	b := route(router(t, "%{h}/x=%{h}%{h}", "%{h}", time.UTC, Rounding{}), 0, value)
	names := strings.Split(b.Key, "/")
	for _, name := range names {
		if len(names) != 3 || path.Clean(b.Key) != b.Key || len(name) > 255 || !utf8.ValidString(name) || strings.ContainsAny(name, ":\x00\n") ||
			value != "" && (name[0] == '.' || name[0] == '_') {
			t.Fatalf("%q went to %q", value, b.Key)
		}
	}
}

func TestAnyHeaderValueIsOneVisibleName(t *testing.T) {
	random, pieces := rand.New(rand.NewPCG(1, 1)), []string{".", "..", "/", "_", ":", "\x00", "\xff", "中", "%", "{", strings.Repeat("長", 40)}
	for range 3000 {
		value := ""
		for range random.IntN(6) {
			value += pieces[random.IntN(len(pieces))]
		}
		staysInside(t, value)
	}
}

func FuzzHeaderValue(f *testing.F) {
	f.Add("../%{a}%Y")
	f.Fuzz(func(t *testing.T, value string) {
		staysInside(t, strings.ReplaceAll(value, "%[", "")) // host escapes ask the resolver
	})
}
