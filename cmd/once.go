package cmd

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"millrace/agent"
)

// progressLine keeps one line at the foot of a terminal while the log scrolls above it.
type progressLine struct {
	out     *os.File
	enabled bool

	mu   sync.Mutex
	line string
}

const eraseLine = "\r\x1b[K"

func newProgressLine(out *os.File, wanted bool) *progressLine {
	return &progressLine{out: out, enabled: wanted && term.IsTerminal(int(out.Fd()))}
}

func (p *progressLine) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.line == "" {
		return p.out.Write(text)
	}
	_, err := fmt.Fprintf(p.out, "%s%s%s", eraseLine, text, p.line)
	return len(text), err
}

func (p *progressLine) set(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.line != line {
		p.line = line
		_, _ = fmt.Fprint(p.out, eraseLine, line)
	}
}

// show updates the line until ctx ends. The channel closes once the line is gone.
func (p *progressLine) show(ctx context.Context, a *agent.Agent) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer p.set("")
		var total int64
		for tick := time.Tick(200 * time.Millisecond); p.enabled; {
			var behind, staged int64
			for _, f := range a.Status().Flows {
				behind, staged = behind+f.BehindBytes, staged+f.StagedBytes
			}
			const width = 20
			total = max(total, behind)
			filled := int(width * (total - behind) / max(total, 1))
			p.set(fmt.Sprintf("[%s%s] %s to read, %s to publish", strings.Repeat("#", filled), strings.Repeat("-", width-filled), size(behind), size(staged)))
			select {
			case <-tick:
			case <-ctx.Done():
				return
			}
		}
	}()
	return done
}

func printSummary(out io.Writer, a *agent.Agent, took time.Duration) error {
	summary := a.Summary()
	var text strings.Builder
	if len(summary.Buckets) > 0 {
		t := table{{"BUCKET", ">EVENTS", ">FILES", ">SIZE"}}
		for _, b := range summary.Buckets {
			t = append(t, []string{nearby(b.Destination), humanize.Comma(b.Events), humanize.Comma(b.Files), size(b.Bytes)})
		}
		text.WriteString(t.String() + "\n")
	}
	if len(summary.Rejects) > 0 {
		t := table{{"REJECTED FOR", "BY", ">EVENTS"}}
		for _, r := range summary.Rejects {
			t = append(t, []string{r.Reason, r.Component, humanize.Comma(r.Events)})
		}
		text.WriteString(t.String() + "\n")
	}
	fmt.Fprintf(&text, "Read %s events in %v: %s delivered, %s filtered, %s rejected.\n", humanize.Comma(summary.Read), took.Round(time.Millisecond),
		humanize.Comma(summary.Delivered), humanize.Comma(summary.Filtered), humanize.Comma(summary.Rejected))
	if summary.Rejected > 0 {
		fmt.Fprintf(&text, "To see the rejects: millrace rejects --state-dir %s\n", printable(nearby(a.Status().StateDir)))
	}
	_, err := io.WriteString(out, text.String())
	return err
}
