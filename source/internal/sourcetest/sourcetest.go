// Package sourcetest plays the agent's part for one source under test.
package sourcetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"millrace/component"
	"millrace/component/componenttest"
	"millrace/conf"
	"millrace/event"
	"millrace/internal/fsys"
	"millrace/source"
	"millrace/testbed/rig"
)

// Build configures a source from keys such as "port = 0", and returns what `check` would say.
func Build(typeName string, keys ...string) (source.Source, conf.Problems) {
	var text string
	for _, key := range keys {
		text += "a1." + key + "\n"
	}
	file := conf.Parse("test.conf", text)
	spec, _ := source.Types.Find(typeName)
	built := spec.New(file.Under("a1"))
	file.WarnUnused("a1")
	return built, file.Problems
}

// Complains fails the test unless the keys give a problem that has the wanted text.
func Complains(t *testing.T, want, typeName string, keys ...string) {
	t.Helper()
	if _, problems := Build(typeName, keys...); !strings.Contains(problems.Error(), want) {
		t.Errorf("%q: want %q in:\n%v", keys, want, problems)
	}
}

// Agent runs a source. Its state outlives Stop and Crash.
type Agent struct {
	componenttest.State
	Source source.Source
	Disk   fsys.FS
	Once   bool

	t    testing.TB
	stop func()

	mu  sync.Mutex
	log strings.Builder
}

// New returns an agent with an empty state.
func New(t testing.TB) *Agent {
	a := &Agent{t: t, Disk: fsys.OS{}}
	t.Cleanup(a.Stop)
	return a
}

// Start is TryStart for a source that must start.
func (a *Agent) Start(typeName string, keys ...string) *Agent {
	a.t.Helper()
	rig.Must(a.t, a.TryStart(typeName, keys...))
	return a
}

// TryStart configures, opens and resumes a source.
func (a *Agent) TryStart(typeName string, keys ...string) error {
	built, problems := Build(typeName, keys...)
	if problems = problems.AtLeast(conf.Error); len(problems) > 0 {
		return problems
	}
	return a.Run(built)
}

// Run opens and resumes a source that is already built.
func (a *Agent) Run(s source.Source) error {
	err := s.Open(component.Env{Log: slog.New(slog.NewTextHandler(a, nil)), Disk: a.Disk, State: a, Once: a.Once, Counter: componenttest.Counters{}.Get})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	if runner, ok := s.(component.Runner); ok {
		running.Go(func() { runner.Run(ctx) })
	}
	a.Source, a.stop = s, func() { cancel(); running.Wait() }
	return s.Resume(ctx)
}

// Stop closes the source, with no last checkpoint.
func (a *Agent) Stop() {
	if s := a.Source; s != nil {
		a.Crash()
		rig.Must(a.t, s.Close())
	}
}

// Crash abandons the source.
func (a *Agent) Crash() {
	a.stop()
	a.Source = nil
}

// Write collects the source's log.
func (a *Agent) Write(p []byte) (int, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.log.Write(p)
}

// Log returns all that the source has logged.
func (a *Agent) Log() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.log.String()
}

var listening = regexp.MustCompile(`msg=listening address=(\S+)`)

// Address returns where the source last began to listen.
func (a *Agent) Address() string {
	found := listening.FindAllStringSubmatch(a.Log(), -1)
	return found[len(found)-1][1]
}

// Dial connects to Address for the length of the test, and sends text.
func (a *Agent) Dial(network, text string) net.Conn {
	a.t.Helper()
	c, err := net.Dial(network, a.Address())
	rig.Must(a.t, err)
	a.t.Cleanup(func() { _ = c.Close() })
	rig.Must(a.t, c.SetDeadline(time.Now().Add(time.Minute)))
	_, err = io.WriteString(c, text)
	rig.Must(a.t, err)
	return c
}

// Next waits for a batch. It returns nil at the source's end.
func (a *Agent) Next() *event.Batch {
	a.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for b := new(event.Batch); ctx.Err() == nil; a.Source.Wait(ctx) {
		if err := a.Source.Read(ctx, b); errors.Is(err, io.EOF) {
			return nil
		} else if !errors.Is(err, source.ErrIdle) {
			rig.Must(a.t, err)
			return b
		}
	}
	a.t.Fatalf("no batch came; the log:\n%s", a.Log())
	return nil
}

// Checkpoint makes b durable, and returns what Describe does.
func (a *Agent) Checkpoint(b *event.Batch) []string {
	if _ = a.Commit(b.Position...); b.OnDurable != nil {
		b.OnDurable()
	}
	return Describe(b)
}

// Take reads and checkpoints until it has count events and rejects, or the source ends.
func (a *Agent) Take(count int) (events []string) {
	a.t.Helper()
	for len(events) < count {
		b := a.Next()
		if b == nil {
			break
		}
		events = append(events, a.Checkpoint(b)...)
	}
	return events
}

// Expect fails the test unless the next events and rejects are the wanted ones, in any order.
// Under Once they must be the last.
func (a *Agent) Expect(want ...string) {
	a.t.Helper()
	count := len(want)
	if a.Once {
		count++
	}
	if got := a.Take(count); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		a.t.Errorf(" got %.200q\nwant %.200q", got, want)
	}
}

// Describe returns each event as "body" or "map[name:value] body", then each reject as "!reason body".
func Describe(b *event.Batch) (events []string) {
	b.Compact()
	for _, e := range b.Events {
		text := string(b.Body(&e))
		if headers := b.HeaderMap(&e); len(headers) > 0 {
			text = fmt.Sprint(headers, " ", text)
		}
		events = append(events, text)
	}
	for _, r := range b.Rejects {
		events = append(events, fmt.Sprintf("!%s %s", r.Reason, b.Body(&r.Event)))
	}
	return events
}
