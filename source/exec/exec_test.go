package exec

import (
	"os"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"millrace/component"
	"millrace/source/internal/sourcetest"
	"millrace/testbed/rig"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const shell = "shell = /bin/sh -c"

func TestOnce(t *testing.T) {
	a := sourcetest.New(t)
	a.Once = true
	a.Start("exec", `command = printf a\\r\\n\\nb\\rc\\n\\377\\ntoo-long\\nlast`, "restart = true", "maxLineBytes = 5").Expect("a", "", "b", "c", "\xFF", "!line_too_long too-long", "last")
	a.Stop()

	a.Start("exec", shell, "command = echo out; echo why >&2; exit 3; hunter2").Expect("out")
	if got := a.Source.(component.Reporter).Status().Problem; got == nil || got.Error() != `/bin/sh: exit status 3, after it said "why"` || strings.Contains(a.Log(), "hunter2") {
		t.Errorf("got %v, and the log:\n%s", got, a.Log())
	}
	a.Stop()

	for command, want := range map[string]string{"tail -F x": "never finishes", "no-such-program": "full path"} {
		if err := a.TryStart("exec", "command = "+command); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", command, err)
		}
	}
}

func TestRestart(t *testing.T) {
	a := sourcetest.New(t).Start("exec", shell, "command = echo again; echo noise >&2", "restart = true", "restartThrottle = 1", "logStdErr = true")
	if got := a.Take(3); got[2] != "again" || !strings.Contains(a.Log(), "line=noise") {
		t.Error(got, a.Log())
	}
}

func awaitDeath(t *testing.T, pid string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if stat, err := os.ReadFile("/proc/" + pid + "/stat"); err != nil || strings.Contains(string(stat), ") Z ") {
			return
		}
	}
	t.Errorf("process %s lives on", pid)
}

func TestStopEndsTheGroup(t *testing.T) {
	a := sourcetest.New(t).Start("exec", shell, "command = trap '' TERM; sleep 100 & echo $$; echo $!; wait")
	pids := a.Take(2)
	a.Stop()
	if _, err := os.Stat("/proc/" + pids[0]); err == nil {
		t.Error("the shell was not reaped")
	}
	awaitDeath(t, pids[1])
}

func TestExitEndsTheGroup(t *testing.T) {
	a := sourcetest.New(t).Start("exec", shell, "command = sleep 100 >/dev/null & echo $!")
	awaitDeath(t, a.Take(2)[0])
}

func TestLastWordsOutliveAStop(t *testing.T) {
	slowToKill, _ := sourcetest.Build("exec", shell, "command = trap 'echo bye; exit' TERM; echo ready; while :; do sleep 0.1; done")
	slowToKill.(*command).grace = time.Minute // a busy machine may keep the shell waiting
	a := sourcetest.New(t)
	rig.Must(t, a.Run(slowToKill))
	a.Expect("ready")
	a.Stop()
	a.Start("exec", "command = true").Expect("bye")
}

func TestAdviceOnTail(t *testing.T) {
	check := func(command string, want ...string) {
		t.Helper()
		_, problems := sourcetest.Build("exec", "command = "+command)
		_, got, _ := strings.Cut(problems.Error(), "a1.type = TAILDIR\n    a1.")
		if got != strings.Join(want, "\n    a1.") {
			t.Errorf("%s:\n%v", command, problems)
		}
	}
	check("tail -F /var/log/app.log", "filegroups = f1", "filegroups.f1 = /var/log/app[.]log", "skipToEnd = true")
	check("/usr/bin/tail -n +0 -f /a/*.log /b/c 2>/dev/null", "filegroups = f1 f2", "filegroups.f1 = /a/.*[.]log", "filegroups.f2 = /b/c")
	check("tail -100f /a | grep x", "filegroups = f1", "filegroups.f1 = /a", "skipToEnd = true\n  Interceptors such as regex_filter and search_replace can do the rest of the pipe.")
	check("tail -n 5 /a")
	check("journalctl -f")
}
