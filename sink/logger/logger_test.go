package logger

import (
	"strings"
	"testing"

	"millrace/sink/internal/sinktest"
)

func TestFlumesForm(t *testing.T) {
	var log strings.Builder
	b := sinktest.Batch("hi\r", "", "longer than the limit")
	b.SetHeader(&b.Events[0], "k", []byte("v\nforged"))
	b.Events[0].Time = 5
	if err := sinktest.Open(t, &log, "logger", "maxBytesToLog = 17").Write(t.Context(), b); err != nil || strings.Count(log.String(), "\n") != 3 {
		t.Fatal(err, log.String())
	}
	for _, want := range []string{
		`Event: { headers:{k=v\nforged, timestamp=5} body: 68 69 0D` + strings.Repeat(" ", 40) + "hi. }",
		"Event: { headers:{} body: }",
		"20 6C longer than the l }",
	} {
		if !strings.Contains(log.String(), want) {
			t.Errorf("missing %q in:\n%s", want, log.String())
		}
	}
}
