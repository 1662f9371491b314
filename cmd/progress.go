package cmd

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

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
