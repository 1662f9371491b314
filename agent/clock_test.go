package agent_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"millrace/agent"
	_ "millrace/cmd/builtin"
	"millrace/conf"
	"millrace/testbed/rig"
)

func TestWarnsOfTheWrongClock(t *testing.T) {
	const base = `a1.sources = r1
		a1.channels = c1
		a1.sinks = k1
		R.type = TAILDIR
		R.filegroups = f1
		R.filegroups.f1 = /logs/app.*
		R.channels = c1
		a1.channels.c1.type = memory
		K.type = hdfs
		K.channel = c1
		K.hdfs.path = file:///out/%Y-%m-%d
		`
	warnings := func(keys string) string {
		t.Helper()
		text := strings.NewReplacer("R.", "a1.sources.r1.", "I.", "a1.sources.r1.interceptors.", "K.", "a1.sinks.k1.", "; ", "\n").Replace(base + keys)
		plan, err := agent.Build(conf.Parse("a.conf", text), "")
		rig.Must(t, err)
		overridden := func(p conf.Problem) bool { return strings.Contains(p.Message, "also set") }
		return slices.DeleteFunc(plan.Problems.AtLeast(conf.Warning), overridden).Error()
	}
	check := func(keys, want string) {
		t.Helper()
		got := warnings(keys)
		if !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: got %q, want %q", keys, got, want)
		}
		// The advice, followed to the letter, must end the warning.
		cure := strings.Join(regexp.MustCompile(`\n .*`).FindAllString(got, -1), "")
		if after := warnings(keys + "; K.hdfs.useLocalTimeStamp = false" + cure); after != "" {
			t.Errorf("%s: after %s there is still %s", keys, cure, after)
		}
	}
	const two = "R.interceptors = when b; I.when.type = "
	check("", "nothing gives these events a time")
	check("K.hdfs.path = file:///out/%{topic}", "")
	check("K.hdfs.useLocalTimeStamp = true", "when they are written")
	check("K.hdfs.useLocalTimeStamp = true; R.interceptors = a; I.a.type = event_time", "remove this key")
	check(two+"timestamp; I.b.type = host", "when they are read")
	check(two+"timestamp; I.when.headerName = seen; I.b.type = etl", "nothing gives")
	check(two+"timestamp; I.b.type = event_time", "")
	check(two+"event_time; I.b.type = timestamp", "interceptors.b.type: sink k1")
	check(two+"event_time; I.b.type = timestamp; I.b.preserveExisting = true", "")
	check(two+"etl; I.b.type = regex_extractor; I.b.regex = (.+); I.b.serializers = s; I.b.serializers.s.name = timestamp", "")
}
