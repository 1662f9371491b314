package interceptor_test

import (
	"fmt"
	"net"
	"regexp"
	"strings"
	"testing"
	"time"

	_ "millrace/cmd/builtin"
	"millrace/event"
	"millrace/interceptor/interceptortest"
	"millrace/testbed/rig"
)

// lines turns keys that are divided by semicolons, and have single backslashes, into lines of a file.
func lines(keys string) []string {
	return strings.FieldsFunc(strings.NewReplacer(`\`, `\\`, "; ", "\n").Replace(keys), func(r rune) bool { return r == '\n' })
}

// run passes events, each a body and then any " | name=value", through an interceptor.
func run(t *testing.T, typeName, keys string, events ...string) *event.Batch {
	t.Helper()
	step := interceptortest.New(t, typeName, lines(keys)...)
	b := new(event.Batch)
	for _, text := range events {
		parts := strings.Split(text, " | ")
		e := b.Append([]byte(parts[0]), 0)
		for _, header := range parts[1:] {
			name, value, _ := strings.Cut(header, "=")
			b.SetHeader(e, name, []byte(value))
		}
	}
	rig.Must(t, step.Intercept(t.Context(), b))
	b.Compact()
	return b
}

func describe(b *event.Batch) (text string) {
	for i := range b.Events {
		text += fmt.Sprintf("%s %v, ", b.Body(&b.Events[i]), b.HeaderMap(&b.Events[i]))
	}
	for _, r := range b.Rejects {
		text += r.Reason + ", "
	}
	return strings.TrimSuffix(strings.ReplaceAll(text, "map[", "["), ", ")
}

func TestFlumeInterceptors(t *testing.T) {
	check := func(typeName, keys, want string, events ...string) {
		t.Helper()
		if got := describe(run(t, typeName, keys, events...)); got != want {
			t.Errorf("%s with %s:\n got %q\nwant %q", typeName, keys, got, want)
		}
	}
	check("static", "", "a [key:value], b [key:own]", "a", "b | key=own")
	check("static", "key = dc; value = east; preserveExisting = false", "a [dc:east], b [dc:east]", "a", "b | dc=west")
	check("static", "key = timestamp; value = 7", "a [timestamp:7], b [timestamp:8]", "a", "b | timestamp=8")
	check("timestamp", "preserveExisting = true", "a [timestamp:8], b [timestamp:soon]", "a | timestamp=8", "b | timestamp=soon")
	check("remove_header", "withName = a; fromList = b , c; matching = x.|time.*", "e [d:4 xyz:6]", "e | a=1 | b=2 | c=3 | d=4 | xy=5 | xyz=6 | timestamp=7")
	check("regex_filter", "", "a [],  []", "a", "")
	check("regex_filter", "regex = (?<!no )error", "an error []", "an error", "no error", "fine")
	check("org.apache.flume.interceptor.RegexFilteringInterceptor$Builder", `regex = ^\d; excludeEvents = true`, "a1 []", "1a", "a1")

	const groups = `regex = (\d)(x)?(\d); serializers = s t; serializers.s.name = one; serializers.t.name = two`
	check("regex_extractor", groups, "12 [one:1], 3x4 [one:3 two:x], none [one:old]", "12 | one=old", "3x4", "none | one=old")
	check("regex_extractor", `regex = ^(\S+); serializers = s; serializers.s.name = timestamp; serializers.s.type = millis; serializers.s.pattern = [YYYY-MM-dd'Y'HH:mmZ]`,
		"[2024-03-06Y00:00+0800] [timestamp:1709654400000], no_time", "[2024-03-06Y00:00+0800]", "yesterday")

	check("search_replace", `searchPattern = (\d{3})\d{4}; replaceString = $1****`, "\xff138****0 [], \xfe []", "\xff13812340", "\xfe")
	// In GBK the second byte of 乤 is the letter a.
	check("search_replace", "searchPattern = a|商; replaceString = 品; charset = gb2312", "\x81a\xc6\xb7\xc6\xb7 [], \xff [], bad_charset", "\x81a\xc9\xcca", "a\xff", "\xff")
}

func TestRunawayRegexRejectsOneEvent(t *testing.T) {
	const runaway = `^(a|aa)+\1$`
	bad := strings.Repeat("a", 200) + "!"
	for typeName, keys := range map[string]string{
		"regex_filter":    "regex = " + runaway,
		"regex_extractor": "serializers = s; serializers.s.name = n; regex = " + runaway,
		"search_replace":  "searchPattern = " + runaway,
		"remove_header":   "matching = " + runaway,
		"event_time":      "regex = " + runaway,
	} {
		t.Run(typeName, func(t *testing.T) {
			t.Parallel()
			if b := run(t, typeName, keys, bad+" | "+bad+"=1", "aa"); len(b.Events) != 1 || !strings.HasSuffix(describe(b), ", regex_limit") {
				t.Errorf("got %s", describe(b))
			}
		})
	}
}

func TestHeadersOfTheMoment(t *testing.T) {
	before := time.Now().UnixMilli()
	if got := run(t, "timestamp", "", "a | timestamp=8").Events[0].Time; got < before || got > time.Now().UnixMilli() {
		t.Errorf("the time is %d", got)
	}

	b := run(t, "host", "", "a | host=old")
	if got := b.HeaderMap(&b.Events[0])["host"]; got == "" || got == "old" || net.ParseIP(got).IsUnspecified() {
		t.Errorf("the host is %q", got)
	}

	b = run(t, "uuid", "prefix = p-", "a", "b", "c | id=own")
	ids := regexp.MustCompile(`id:p-[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}]`).FindAllString(describe(b), -1)
	if len(ids) != 2 || ids[0] == ids[1] || !strings.HasSuffix(describe(b), "c [id:own]") {
		t.Errorf("got %s", describe(b))
	}
}

func TestFlumeInterceptorMistakes(t *testing.T) {
	check := func(typeName, keys, want string) {
		t.Helper()
		interceptortest.Refused(t, want, typeName, lines(keys)...)
	}
	const one = "regex = (a); serializers = s; serializers.s.name = n; "
	check("regex_filter", "regex = (", "not closed")
	check("remove_header", "fromListSeparator = [", "not closed")
	check("remove_header", "", "no header is removed")
	check("search_replace", "searchPattern = a; replaceString = $1", "no group 1")
	check("search_replace", "searchPattern = a; charset = klingon", "expected a charset")
	check("regex_extractor", "regex = (a)", "serializers.NAME.name: missing")
	check("regex_extractor", one+"regex = a", "has 0 groups")
	check("regex_extractor", one+"serializers.s.type = millis", "pattern: missing")
	check("regex_extractor", one+"serializers.s.type = com.example.Mine", "expected default or millis")
	check("regex_extractor", one+"serializers.s.type = millis; serializers.s.pattern = xxxx-MM-dd", "week's year")
}
