package cmd

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"millrace/agent"
	"millrace/testbed/rig"
)

// millrace runs a command in this process, and returns its output and its error as the user sees them.
func millrace(t *testing.T, args ...string) string {
	var out strings.Builder
	root := Root()
	root.SetArgs(args)
	root.SetOut(&out)
	root.SetErr(&out)
	if err := root.ExecuteContext(t.Context()); err != nil {
		fmt.Fprint(&out, "millrace: ", message(err))
	}
	return out.String()
}

// hostWithRejects has run once, with its state in the default place.
func hostWithRejects(t *testing.T) *rig.Host {
	h := rig.New(t).Configure(rig.MainJob)
	t.Setenv("STATE_DIRECTORY", h.State)
	h.Log("app.log", 3)
	h.Append("app.log", "text\n[]\n")
	rig.Contains(t, millrace(t, "agent", "-f", h.Config, "--once"), "3 delivered, 0 filtered, 2 rejected")
	return h
}

func TestStateIsFoundThroughABadFile(t *testing.T) {
	h := hostWithRejects(t)
	h.Configure(rig.MainJob, "a1.sinks.k1.hdfs.timeZone = Nowhere", "a1.sinks.k1.hdfs.filePrefix = ${env:MILLRACE_TEST_UNSET}")
	rig.Contains(t, millrace(t, "rejects", "-f", h.Config), `"reason":"invalid_json"`)
	rig.Contains(t, millrace(t, "status", "-f", h.Config), "no agent is running on "+h.State)

	h.Configure(rig.MainJob, "a1.stateDir = ${env:MILLRACE_TEST_UNSET}")
	rig.Contains(t, millrace(t, "rejects", "-f", h.Config), "a1.stateDir", "is not set")
}

func TestNameAloneDoesNotPickAnotherAgent(t *testing.T) {
	hostWithRejects(t)
	rig.Contains(t, millrace(t, "rejects", "-n", "a2"), "pass -f FILE too")
}

func TestStatusTellsOfAnAgentThatItCannotAsk(t *testing.T) {
	h := hostWithRejects(t)
	rig.Must(t, os.Mkdir(h.State+"/a0", 0o700))
	rig.Must(t, os.WriteFile(h.State+"/a0/ledger", nil, 0o600))
	rig.Must(t, os.Symlink("run", h.State+"/a0/run"))
	rig.Contains(t, millrace(t, "status"), h.State+"/a0")

	plan, err := agent.Load(h.Config, "")
	rig.Must(t, err)
	a, err := agent.Start(t.Context(), plan, agent.Options{Log: slog.New(slog.DiscardHandler)})
	rig.Must(t, err)
	defer func() { rig.Must(t, a.Stop(time.Second)) }()
	rig.Contains(t, millrace(t, "status"), h.State+"/a0", "flow r1>k1")
}

func TestSuspendedAgentIsNamed(t *testing.T) {
	t.Chdir(t.TempDir()) // a socket's path must be short
	rig.Must(t, os.MkdirAll("state/run", 0o700))
	socket, err := net.Listen("unix", "state/run/control.sock")
	rig.Must(t, err)
	defer func() { _ = socket.Close() }()
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	_, err = agent.Client{StateDir: "state"}.Status(ctx)
	rig.Contains(t, fmt.Sprint(err), "the agent on state does not answer")
}

func TestSecondReplayDoesNotCancelTheFirst(t *testing.T) {
	h := hostWithRejects(t)
	rig.Contains(t, millrace(t, "rejects", "-f", h.Config, "--replay", "--reason", "not_an_object"), "It will replay")
	rig.Contains(t, millrace(t, "rejects", "-f", h.Config, "--replay", "--reason", "invalid_json"), "an earlier replay is unfinished")
	h.Configure(rig.MainJob, "a1.sources.r1.interceptors.clean.accept = any")
	rig.Contains(t, millrace(t, "agent", "-f", h.Config, "--once"), "1 delivered, 0 filtered, 0 rejected")
	rig.Contains(t, millrace(t, "rejects", "-f", h.Config, "--replay", "--reason", "invalid_json"), "It will replay")
}

func TestMisspeltReasonIsNotReplayed(t *testing.T) {
	h := hostWithRejects(t)
	rig.Contains(t, millrace(t, "rejects", "-f", h.Config, "--replay", "--reason", "invalid"), "the reasons are invalid_json, not_an_object")
	rig.Contains(t, millrace(t, "rejects", "-f", h.Config, "--replay", "--reason", "invalid_json"), "It will replay")
}

func TestMovedFileWithANewPatternDoesNotStartFromZero(t *testing.T) {
	h := hostWithRejects(t)
	const narrower = "a1.sources.r1.filegroups.f1 = @IN@/app.log"
	rig.Must(t, os.Remove(h.Config))
	h.Config = h.Dir + "/moved.conf"
	h.Configure(rig.MainJob, narrower)
	rig.Contains(t, millrace(t, "agent", "-f", h.Config, "--once"), "would begin again from the start", "--state-dir")
	h.Check(h.Out)

	// Logs in another folder are another job.
	rig.Must(t, os.Mkdir(h.In+"/web", 0o755))
	h.Configure(rig.MainJob, "a1.sources.r1.filegroups.f1 = @IN@/web/app.*")
	rig.Contains(t, millrace(t, "agent", "-f", h.Config, "--once"), "Read 0 events")
}

func TestSuggestionIsIndented(t *testing.T) {
	rig.Contains(t, millrace(t, "chekc"), "Did you mean this?\n  check")
}
