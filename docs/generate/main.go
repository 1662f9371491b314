// Command generate writes the configuration reference from the option declarations.
package main

import (
	_ "embed"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"millrace/agent"
	_ "millrace/cmd/builtin"
	"millrace/conf"
)

//go:embed preface.md
var preface string

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: generate FILE")
	}
	if err := os.WriteFile(os.Args[1], []byte(page(agent.Reference())), 0o644); err != nil {
		log.Fatal(err)
	}
}

var kinds = map[string]struct{ title, prefix string }{
	"agent":       {"Agent", "a1."},
	"source":      {"Sources", "a1.sources.r1."},
	"interceptor": {"Interceptors", "a1.sources.r1.interceptors.i1."},
	"channel":     {"Channels", "a1.channels.c1."},
	"sink":        {"Sinks", "a1.sinks.k1."},
	"sinkgroup":   {"Sink groups", "a1.sinkgroups.g1."},
}

func page(sections []agent.Section) string {
	var contents, body strings.Builder
	for _, s := range sections {
		if kind := kinds[s.Kind]; s.Type == "" {
			fmt.Fprintf(&contents, "\n- **%s**", link(kind.title, kind.title))
			fmt.Fprintf(&body, "\n## %s\n\nKeys under `%s`\n", kind.title, kind.prefix)
		} else {
			title := s.Type + " " + s.Kind
			fmt.Fprintf(&contents, " · %s", link(s.Type, title))
			fmt.Fprintf(&body, "\n### %s\n\n%s", title, s.Summary)
			if len(s.Aliases) > 0 {
				fmt.Fprintf(&body, " Also named %s.", codeList(s.Aliases))
			}
			body.WriteString("\n")
		}
		body.WriteString(table(s.Options) + ignored(s.Options))
	}
	return "<!-- Made by `go generate ./docs` from the option declarations and generate/preface.md. -->\n" +
		preface + contents.String() + "\n" + body.String()
}

func link(text, heading string) string {
	return fmt.Sprintf("[%s](#%s)", text, strings.ToLower(strings.ReplaceAll(heading, " ", "-")))
}

func codeList(words []string) string { return "`" + strings.Join(words, "`, `") + "`" }

var cellEscapes = strings.NewReplacer("|", `\|`, "\n", " ")

func table(options []conf.Option) string {
	var required, optional string
	for _, o := range options {
		switch {
		case o.Ignored:
		case o.Required:
			required += row(o, "**required**")
		case o.Default != "":
			optional += row(o, "`"+o.Default+"`")
		default:
			optional += row(o, "")
		}
	}
	if required+optional == "" {
		return ""
	}
	return "\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n" + required + optional
}

func row(o conf.Option, fallback string) (text string) {
	for _, cell := range []string{"`" + o.Key + "`", o.Type, fallback, o.Meaning} {
		text += "| " + cellEscapes.Replace(cell) + " "
	}
	return text + "|\n"
}

// ignored lists the keys that have no effect, with one paragraph for each reason.
func ignored(options []conf.Option) (text string) {
	var reasons []string
	keys := map[string][]string{}
	for _, o := range options {
		if o.Ignored {
			if !slices.Contains(reasons, o.Meaning) {
				reasons = append(reasons, o.Meaning)
			}
			keys[o.Meaning] = append(keys[o.Meaning], o.Key)
		}
	}
	for _, reason := range reasons {
		text += fmt.Sprintf("\nAccepted and ignored: %s. %s\n", codeList(keys[reason]), reason)
	}
	return text
}
