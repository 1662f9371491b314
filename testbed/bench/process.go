package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// usage is what a process cost.
type usage struct {
	wall, cpu time.Duration
	peak      int64 // resident bytes
	note      string
}

// noting adds to the note.
func (u usage) noting(format string, args ...any) usage {
	u.note = strings.TrimPrefix(u.note+", "+fmt.Sprintf(format, args...), ", ")
	return u
}

// mustRun runs a command that is not measured, and returns its output.
func mustRun(c *exec.Cmd) string {
	out, err := c.CombinedOutput()
	if err != nil {
		must(fmt.Errorf("%v: %w\n%s", c, err, out))
	}
	return string(out)
}

func ctl(args ...string) *exec.Cmd { return exec.Command(os.Getenv("TESTBED_CTL"), args...) }

type process struct {
	cmd     *exec.Cmd
	logPath string
	began   time.Time
	peak    atomic.Int64
	exited  chan struct{}
	wall    time.Duration
	err     error
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// start runs c and measures it. The trial kills it at the end, if need be.
func (t *trial) start(c *exec.Cmd) *process {
	log, err := os.CreateTemp(t.dir, "output")
	must(err)
	defer func() { _ = log.Close() }()
	c.Stdout, c.Stderr = log, log
	p := &process{cmd: c, logPath: log.Name(), began: time.Now(), exited: make(chan struct{})}
	must(c.Start())
	t.started = append(t.started, p)
	go func() {
		p.err = c.Wait()
		p.wall = time.Since(p.began)
		close(p.exited)
	}()
	go func() { // the peak in rusage would include ours, from before the exec
		for ; p.running(); time.Sleep(10 * time.Millisecond) {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.Process.Pid))
			if m := highWaterMark.FindSubmatch(status); m != nil {
				kB, _ := strconv.ParseInt(string(m[1]), 10, 64)
				p.peak.Store(kB << 10)
			}
		}
	}()
	return p
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *process) output() string {
	text, _ := os.ReadFile(p.logPath)
	return string(text)
}

// until waits for something that p is to bring about.
func (p *process) until(what string, done func() bool) {
	for deadline := time.Now().Add(20 * time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if !p.running() || time.Now().After(deadline) {
			must(fmt.Errorf("never saw %s:\n%s", what, p.output()))
		}
	}
}

// untilLogged waits until p has printed text.
func (p *process) untilLogged(text string) {
	p.until(strconv.Quote(text), func() bool { return strings.Contains(p.output(), text) })
}

// cpuSoFar adds up the threads' run time, which the kernel keeps in nanoseconds.
func (p *process) cpuSoFar() (cpu time.Duration) {
	tasks := fmt.Sprintf("/proc/%d/task/", p.cmd.Process.Pid)
	threads, err := os.ReadDir(tasks)
	must(err)
	for _, thread := range threads {
		if stat, err := os.ReadFile(tasks + thread.Name() + "/schedstat"); err == nil {
			ns, _ := strconv.ParseInt(strings.Fields(string(stat))[0], 10, 64)
			cpu += time.Duration(ns)
		}
	}
	return cpu
}

// wait returns what p used, once it has exited with status 0.
func (p *process) wait() usage {
	if <-p.exited; p.err != nil {
		must(fmt.Errorf("%w:\n%s", p.err, p.output()))
	}
	return p.used()
}

// stop sends SIGTERM and returns what p used. A JVM answers that signal with status 143, so none is required.
func (p *process) stop() usage {
	must(p.cmd.Process.Signal(syscall.SIGTERM))
	<-p.exited
	return p.used()
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // fails if it has exited
	<-p.exited
}

func (p *process) used() usage {
	return usage{wall: p.wall, cpu: p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime(), peak: p.peak.Load()}
}
