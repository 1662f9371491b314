package main

import (
	"os"
	"strings"
	"testing"

	"millrace/agent"
	"millrace/conf"
)

func TestReferenceIsCurrent(t *testing.T) {
	committed, err := os.ReadFile("../configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	if string(committed) != page(agent.Reference()) {
		t.Error("docs/configuration.md is stale; run: go generate ./docs")
	}
}

func TestEveryOptionIsExplained(t *testing.T) {
	for _, s := range agent.Reference() {
		if _, known := kinds[s.Kind]; !known {
			t.Errorf("the kind %s has no heading", s.Kind)
		}
		for _, o := range s.Options {
			if o.Meaning == "" {
				t.Errorf("%s %s: %s has no meaning", s.Kind, s.Type, o.Key)
			}
		}
	}
}

func TestLayout(t *testing.T) {
	text := page([]agent.Section{{Kind: "sink", Type: "demo", Options: []conf.Option{
		{Key: "a", Meaning: "Not needed.", Ignored: true},
		{Key: "split", Type: "regex", Default: "x|y", Meaning: "Two\nlines."},
		{Key: "b", Meaning: "Not needed.", Ignored: true},
	}}})
	for _, want := range []string{"[demo](#demo-sink)", "| `split` | regex | `x\\|y` | Two lines. |\n", "ignored: `a`, `b`. Not needed.\n"} {
		if !strings.Contains(text, want) {
			t.Errorf("missing %q in:\n%s", want, text)
		}
	}
}
