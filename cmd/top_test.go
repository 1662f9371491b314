package cmd

import (
	"strings"
	"testing"
	"time"

	"github.com/mattn/go-runewidth"

	"millrace/agent"
)

const longRemedy = "check that a NameNode is running and active, and the address in hdfs.path; a nameservice needs HADOOP_CONF_DIR"

func failingAgent(events int64) agent.Status {
	problem := &agent.Problem{Error: "sink 日志: connection refused", Remedy: longRemedy, Ongoing: true}
	return agent.Status{Agent: "a1", Started: time.Now(), Flows: []agent.FlowStatus{{
		Name: "r1>日志", State: agent.Failing, Problem: problem, BehindBytes: 700 << 20, BehindSeconds: 5000, StagedBytes: 9 << 30, StagedEvents: 1e8,
		Components: []agent.ComponentStatus{{Name: "r1", EventsIn: events}, {Name: "日志", EventsIn: events, Problem: problem}},
	}}}
}

func TestTopFitsTheScreen(t *testing.T) {
	for _, width := range []int{49, 79, 159} {
		board, screen := dashboard{}, ""
		for second := range int64(400) {
			screen = board.render(failingAgent(second*1500), time.Unix(second, 0), width)
		}
		for line := range strings.SplitSeq(screen, "\n") {
			if runewidth.StringWidth(line) > width {
				t.Errorf("wider than %d: %s", width, line)
			}
		}
		for _, want := range []string{"r1 1,500", "! 日志 1,500", longRemedy} {
			if !strings.Contains(strings.Join(strings.Fields(screen), " "), want) {
				t.Errorf("at %d columns, missing %q in:\n%s", width, want, screen)
			}
		}
	}
}

func TestRateIsZeroAfterARestart(t *testing.T) {
	if events, bytes := rates([]reading{{time.Unix(0, 0), 900, 9000}, {time.Unix(1, 0), 5, 50}}); events != 0 || bytes != 0 {
		t.Errorf("got %v events and %v bytes a second", events, bytes)
	}
}

func TestStatusWrapsOnlyOnATerminal(t *testing.T) {
	if text := describe(failingAgent(1), 0); !strings.Contains(text, longRemedy) {
		t.Errorf("a pipe should get whole lines:\n%s", text)
	}
	if text := describe(failingAgent(1), 80); !strings.Contains(text, "and the address in\n    hdfs.path;") {
		t.Errorf("a terminal should get whole words:\n%s", text)
	}
}
