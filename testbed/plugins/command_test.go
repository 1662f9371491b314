package plugins

import (
	"os"
	"strings"
	"testing"

	"millrace/testbed/rig"
)

func TestTestCommand(t *testing.T) {
	t.Parallel()
	h := rig.New(t)
	job := rig.MainJob + chain("clean x when", "x.type = expr", `x.keep = json.level != "debug"`, `x.headers.from = headers.file`)
	h.Configure(job)
	h.Append("sample", "\ufeff"+`{"ts":1709654400000}`+"\r\n"+`{"level":"debug"}`+"\ncut \x1b[2J\xff\n{}")
	args := []string{"test", "-f", h.Config, h.Path("sample"), "--header", "file=a=b"}
	const want = `{"line":1,"outcome":"delivered","headers":{"from":"a=b","file":"a=b","timestamp":"1709654400000"},"body":"{\"ts\":1709654400000}","destination":{"k1":"./out/2024-03-06/FlumeData.*"}}
{"outcome":"filtered","by":"r1.x","body":"{\"level\":\"debug\"}"}

{"outcome":"rejected","by":"r1.clean","reason":"invalid_json","bodyBase64":"Y3V0IBtbMkr/"}
{"destination":{"k1":"./out/_undated/FlumeData.*"}}
`
	out := run(t, h, args...)
	if strings.Contains(out, "\x1b") {
		t.Errorf("an escape reaches the terminal: %q", out)
	}
	h.Append("written", want)
	h.Append("saved", out)
	h.Append("short", out[:strings.IndexByte(out, '\n')])
	h.Append("empty", "")
	for _, name := range []string{"written", "saved"} {
		rig.Contains(t, run(t, h, append(args, "--expect", h.Path(name))...), "All 4 results are as expected.")
	}
	piped := h.Command(t.Context(), "test", "-f", h.Config)
	piped.Stdin = strings.NewReader("{}\n")
	rig.Contains(t, output(t, piped), `"outcome":"delivered"`)

	fails := func(flags []string, wanted ...string) {
		t.Helper()
		out, err := h.Run(append(args, flags...)...)
		if err == nil {
			t.Errorf("%q succeeded", flags)
		}
		rig.Contains(t, out, wanted...)
	}
	fails([]string{"--expect", h.Path("short")}, "gave 4 results", "holds 1")
	fails([]string{"--expect", h.Path("empty")}, "holds no results")
	fails([]string{"--expect", h.Path("sample")}, "line 3: expected a JSON object")
	fails([]string{"--source", "r2"}, `the sources ["r1"]`)
	h.Configure(job, "a1.sinks.k1.hdfs.timeZone = UTC")
	fails([]string{"--expect", h.Path("saved")}, "line 1: destination", "2024-03-06", "2024-03-05", "1 of 4 results differ")

	if entries, _ := os.ReadDir(h.Dir); len(entries) != 2 {
		t.Errorf("the command left something behind: %v", entries)
	}
}
