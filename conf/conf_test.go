package conf

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"millrace/testbed/rig"
)

func TestSyntax(t *testing.T) {
	t.Setenv("SHOP", "north")
	check := func(text, want string) {
		t.Helper()
		f, err := Load(rig.Save(t, text))
		rig.Must(t, err)
		if got := f.Under("a").String("k", "unset", ""); got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
	for _, text := range []string{"a.k=v", "a.k : v", "a.k v", "  a.k\t= v  \r\n", "\xEF\xBB\xBFa.k=v", "# \xd6\xd0\xce\x5c\na.k=v", "! x\ra.k=v\r",
		"a.k=old\na.k=v", "a.k\u00a0=\u3000v\u00a0", `a\.k=\u0076`, "a.k=\\\r\n   v", "a.k=v\\"} {
		check(text, "v")
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("a.k = 日志\r\n")
	check(utf16, "日志")
	check("a.k = 日志", "日志")
	check("a.k =", "unset")
	check(`a.k = \d+\\.\tx \uD83D\uDE00`, "d+\\.\tx 😀")
	check("a.k = x\\\\\nb = y", `x\`)
	check("a.k = ${env:SHOP}/${env:NO_SUCH:-south}/$${env:SHOP}/${1}", "north/south/${env:SHOP}/${1}")
}

func TestProblems(t *testing.T) {
	check := func(line, want string) {
		t.Helper()
		f := Parse("x.conf", "a1.sinks = k1\nb.sinks.k1.other = x\nb.sinks = k1\n"+line)
		f.Under("a1").List("sinks", "")
		o := f.Under("a1.sinks.k1")
		o.Size("hdfs.rollSize", "0", "")
		o.Count("hdfs.batchSize", 1, "")
		o.Duration("keep-alive", "1", time.Second, "")
		o.Bool("round", false, "")
		o.Zone("zone", "")
		o.String("regex", "", "")
		o.String("kafka.consumer.group.id", "", "")
		o.List("names", "")
		o.Secret("password", "")
		o.Ignored("Why.", "threads")
		f.WarnUnused("a1")
		if got := f.Problems.Error(); !strings.HasPrefix(got, want) || want == "" && got != "" || len(f.Problems) > 1 || strings.Contains(got, "hunter2") {
			t.Errorf("%s\n gave %s\n want %s", line, got, want)
		}
	}
	const k = "a1.sinks.k1."
	check(k+"round = TRUE", "")
	check(k+`names = "x"`, "x.conf:4: error: a1.sinks.k1.names: quotes are part of the value")
	check(k+`password = hunter2\d # x`, "")
	check(k+"round = yes", `x.conf:4: error: a1.sinks.k1.round: cannot use "yes": expected one of true, false`)
	check(k+"hdfs.rollSize = 0 # never", "x.conf:4: error: a1.sinks.k1.hdfs.rollSize: a # after a value is part of the value")
	check(k+"hdfs.rollSize = 1,024", "x.conf:4: error")
	check(k+"hdfs.batchSize = -1", "x.conf:4: error")
	check(k+"zone = CST", "x.conf:4: error")
	check(k+"zone = ${env:NO_SUCH}", `x.conf:4: error: a1.sinks.k1.zone: the environment variable "NO_SUCH" is not set`)
	check(k+`regex = a\.log`, `x.conf:4: warning: a1.sinks.k1.regex: a single backslash vanishes in this format, so \. is read as .`)
	check(k+"threads = 4", "x.conf:4: note: a1.sinks.k1.threads: has no effect. Why.")
	check("hunter2", "x.conf:4: warning: this line is not a setting")
	check("a1.sinks.k9.password.file = hunter2", "x.conf:4: warning: a1.sinks.k9.password.file: ignored, because a1.sinks does not list this component")
	check("a1.sinks.k2.round = true", "x.conf:4: warning: a1.sinks.k2.round: ignored, because a1.sinks does not list")
	for typo, key := range map[string]string{"batchSize": "hdfs.batchSize", "keepAlive": "keep-alive", "hdfs.rollsize": "hdfs.rollSize", "kafka.group.id": "kafka.consumer.group.id"} {
		check(k+typo+" = 1", "x.conf:4: warning: "+k+typo+": unknown key, ignored; did you mean "+k+key+"?")
	}
}

func TestTypedValues(t *testing.T) {
	o := Parse("", "a.s=1.5KiB\na.d=7d\na.ms=250\na.z=GMT-3:30\na.l=x, y x # note\na.huge=9223372036854775807").Under("a")
	_, offset := time.Now().In(o.Zone("z", "")).Zone()
	got := fmt.Sprint(o.Size("s", "", ""), o.Duration("d", "", time.Second, ""), o.Duration("ms", "", time.Millisecond, ""), offset,
		o.List("l", ""), o.Duration("huge", "", time.Second, "") > 24*time.Hour, o.Duration("unset", "10m", time.Second, ""))
	if want := "1536 168h0m0s 250ms -12600 [x y] true 10m0s"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSecretsAreNotPublic(t *testing.T) {
	o := Parse("", "a.user=u\na.password=p\na.pasword=p\na.headers.x=y").Under("a")
	o.String("user", "", "")
	o.Secret("password", "")
	o.Map("headers", "")
	if got := fmt.Sprint(o.PublicValues()); got != "map[headers.x:y user:u]" {
		t.Errorf("got %s", got)
	}
}

// roundTrip writes a key and value the way Java does, and reads them back.
func roundTrip(t *testing.T, key, value string) {
	t.Helper()
	escape := func(s string) (out string) {
		for _, r := range s {
			if r <= ' ' || strings.ContainsRune(`\=:#!`+blanks, r) {
				out += fmt.Sprintf(`\u%04x`, r)
			} else {
				out += string(r)
			}
		}
		return out
	}
	Parse("", key+"\n"+value) // must not panic, whatever it is
	key, value = "k"+strings.ToValidUTF8(key, ""), "<"+strings.ReplaceAll(strings.ToValidUTF8(value, ""), "$", "")+">"
	if got := Parse("", "#\n"+escape(key)+" = \\\n  "+escape(value)).entries[key]; got == nil || got.value != value || got.line != 2 {
		t.Fatalf("%q = %q came back as %+v", key, value, got)
	}
}

func TestAnyTextSurvivesEscaping(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(1, 1)), []rune("\\\\u0dD8=: \t\r\n#!${}中\u00a0😀")
	text := func() (s string) {
		for range random.IntN(12) {
			s += string(alphabet[random.IntN(len(alphabet))])
		}
		return s
	}
	for range 5000 {
		roundTrip(t, text(), text())
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`a\ b`, `\uD83D\uDE00 ${env:X:-y}\`)
	f.Fuzz(roundTrip)
}
