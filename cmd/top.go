package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"millrace/agent"
)

func topCommand() *cobra.Command {
	var t target
	c := &cobra.Command{
		Use:   "top",
		Short: "Watch a running agent",
		Long:  "Show an agent's status live, with the rate at which each component takes events in\nand its recent course. A ! marks one that is failing. q quits.",
		Args:  cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			if !term.IsTerminal(int(os.Stdin.Fd())) || !term.IsTerminal(int(os.Stdout.Fd())) {
				return errors.New("top needs a terminal; use status, or status --json")
			}
			client, err := t.client(c)
			if err != nil {
				return err
			}
			return watch(c.Context(), client)
		},
	}
	t.register(c)
	return c
}

func watch(ctx context.Context, client agent.Client) error {
	const enterScreen, leaveScreen = "\x1b[?1049h\x1b[?25l", "\x1b[?25h\x1b[?1049l"
	before, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return err
	}
	defer func() { _ = term.Restore(int(os.Stdin.Fd()), before) }()
	fmt.Print(enterScreen)
	defer fmt.Print(leaveScreen)
	ctx, quit := context.WithCancel(ctx)
	defer quit()
	go func() {
		defer quit()
		for key := make([]byte, 1); !strings.ContainsRune("qQ\x03\x04", rune(key[0])); {
			if _, err := os.Stdin.Read(key); err != nil {
				return
			}
		}
	}()

	board := dashboard{}
	for tick := time.Tick(time.Second); ; {
		width, height, err := term.GetSize(int(os.Stdout.Fd()))
		if err != nil {
			return err
		}
		// One column short, since erasing the rest of a full line would erase its last character.
		width, height = max(width, 20)-1, max(height, 5)
		var text string
		if status, err := client.Status(ctx); err != nil {
			text = wrap(err.Error()+"; waiting for it. q quits.", width)
		} else {
			text = board.render(status, time.Now(), width)
		}
		lines := strings.Split(runewidth.Wrap(printable(text), width), "\n")
		if len(lines) > height {
			lines = append(lines[:height-1], fmt.Sprintf("(%d more lines)", len(lines)-height+1))
		}
		fmt.Print("\x1b[H", strings.Join(lines, "\x1b[K\r\n"), "\x1b[J")
		select {
		case <-tick:
		case <-ctx.Done():
			return nil
		}
	}
}

// dashboard remembers each component's recent counts.
type dashboard map[string][]reading

type reading struct {
	at            time.Time
	events, bytes int64
}

const longestHistory = 300

func (d dashboard) render(status agent.Status, now time.Time, width int) string {
	text := agentLine(status) + wrap(reloadLines(status), width)
	for _, f := range status.Flows {
		t := table{{"  COMPONENT", ">IN/S", ">BYTES/S", ">REJECTED", ">PENDING", ""}}
		var courses [][]float64
		for _, c := range f.Components {
			key := f.Name + " " + c.Kind + " " + c.Name
			history := append(d[key], reading{now, c.EventsIn, c.BytesIn})
			d[key] = history[max(0, len(history)-longestHistory):]
			var course []float64
			var bytes float64
			for i := range d[key] {
				var events float64
				events, bytes = rates(d[key][:i+1])
				course = append(course, events)
			}
			courses = append(courses, course[1:])
			// Fixed widths keep the columns from jumping.
			t = append(t, []string{marked(c), fmt.Sprintf("%9s", humanize.Comma(int64(course[len(course)-1]+0.5))),
				fmt.Sprintf("%8s", size(int64(bytes))), humanize.Comma(c.Rejected), fmt.Sprintf("%14s", pending(c)), ""})
		}
		heading, _, _ := strings.Cut(t.String(), "\n")
		for i, course := range courses {
			t[i+1][5] = sparkline(course, width-runewidth.StringWidth(heading)-2)
		}
		text += "\n" + wrap(flowLine(f), width)
		for row := range strings.Lines(t.String()) {
			text += runewidth.Truncate(strings.TrimSuffix(row, "\n"), width, "…") + "\n"
		}
		text += wrap(problemLines(f.Problem), width)
	}
	return text + "\nq quits"
}

// rates averages over a few readings, because counts move only at checkpoints, which drift against our clock.
func rates(history []reading) (events, bytes float64) {
	first, last := history[max(0, len(history)-4)], history[len(history)-1]
	elapsed := last.at.Sub(first.at).Seconds()
	if elapsed == 0 || last.events < first.events { // the agent has restarted
		return 0, 0
	}
	return float64(last.events-first.events) / elapsed, float64(last.bytes-first.bytes) / elapsed
}

func sparkline(values []float64, width int) string {
	if values = values[len(values)-min(len(values), max(width, 0)):]; len(values) == 0 {
		return ""
	}
	bars, peak := []rune("▁▂▃▄▅▆▇█"), max(slices.Max(values), 1)
	line := make([]rune, len(values))
	for i, v := range values {
		line[i] = bars[int(v/peak*float64(len(bars)-1)+0.5)]
	}
	return string(line)
}
