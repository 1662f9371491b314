package agent

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"time"

	"millrace/component"
	"millrace/conf"
	"millrace/event"
	"millrace/internal/fsys"
	"millrace/internal/fsys/memfs"
	"millrace/sink"
	"millrace/source"
)

// sim runs a whole agent on one goroutine and a fake clock, so that a seed decides everything: the
// configuration, the order of the flows' steps, what the application does to its logs, and every fault.
type sim struct {
	scenario
	random *rand.Rand
	disk   *memfs.FS // as the application and the checks see it
	logs   *simLogs
	app    application
	output *simOutput
	config string

	calm     bool // no more faults
	dead     bool
	calls    int // that could be crash points
	crashes  int
	setAside int
	trace    uint64
	process  *simProcess
}

// scenario is what a test varies.
type scenario struct {
	seed    uint64
	steps   int
	crashAt int                 // the call to die at, besides those that the seed picks
	onSync  func(memfs.Op) bool // false makes the sync do nothing
	forget  bool                // drop the "uploaded" record
	verbose io.Writer
	input   func(*sim) application // in place of the logs; it may add to the configuration
}

// application makes the agent's input, and enters in sim.logs.fate what must become of it.
type application interface {
	write()
	rotate()
	finish()
	// review sees what has arrived, before that is compared with the fates.
	review(arrived map[string][]string)
}

type simProcess struct {
	agent *Agent
	flows []*simFlow
}

type simFlow struct {
	*flow
	recovered bool
	queue     []*job
	tasks     []task
}

func newSim(sc scenario) *sim {
	s := &sim{scenario: sc, random: rand.New(rand.NewPCG(sc.seed, 0))}
	s.disk = memfs.New(s.random)
	for _, dir := range []string{"/logs", "/state"} {
		must(fsys.MakeDirs(s.disk, dir, 0o700))
	}
	s.logs, s.output = &simLogs{sim: s, fate: map[string]fate{}}, newSimOutput(s)
	s.config = fmt.Sprintf(`
		a1.sources = r1
		a1.channels = c1
		a1.sinks = k1
		a1.sources.r1.type = TAILDIR
		a1.sources.r1.filegroups = f1
		a1.sources.r1.filegroups.f1 = /logs/%s
		a1.sources.r1.positionFile = /none
		a1.sources.r1.interceptors = clean when
		a1.sources.r1.interceptors.clean.type = etl
		a1.sources.r1.interceptors.when.type = event_time
		a1.sources.r1.interceptors.when.notBefore = 1990-01-01
		a1.sources.r1.channels = c1
		a1.channels.c1.type = %s
		a1.sinks.k1.type = hdfs
		a1.sinks.k1.channel = c1
		a1.sinks.k1.hdfs.path = %s/out/%%Y-%%m-%%d
		a1.sinks.k1.hdfs.timeZone = UTC
		a1.sinks.k1.hdfs.fileType = %s
		a1.sinks.k1.hdfs.%s`,
		s.pick("app.log", "app.*"), s.pick("memory", "file\na1.channels.c1.maxFileSize = 1000"), s.output.endpoint,
		s.pick("DataStream", "Parquet", "CompressedStream\na1.sinks.k1.hdfs.codeC = gzip"), s.pick("rollCount = 7", "rollInterval = 3", "rollInterval = 300"))
	if s.app = s.logs; sc.input != nil {
		s.app = sc.input(s)
	}
	return s
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func (s *sim) pick(choices ...string) string { return choices[s.random.IntN(len(choices))] }
func (s *sim) oneIn(n int) bool              { return s.random.IntN(n) == 0 }

func (s *sim) note(format string, args ...any) {
	line, sum := fmt.Sprintf(format, args...), fnv.New64()
	_, _ = fmt.Fprint(sum, s.trace, line)
	if s.trace = sum.Sum64(); s.verbose != nil {
		_, _ = fmt.Fprintln(s.verbose, time.Now().Format("04:05.000"), line)
	}
}

// dies counts a crash point, and reports whether the process is dead from here on.
func (s *sim) dies() bool {
	if !s.dead && !s.calm {
		s.calls++
		s.dead = s.oneIn(60) || s.calls == s.crashAt
	}
	return s.dead
}

func (s *sim) fault(op memfs.Op) (err error) {
	switch {
	case s.dead || op.Mutates && s.dies():
		return memfs.ErrKilled
	case op.Name == "link" && s.output.otherVolume && strings.HasPrefix(op.Path, "/out"):
		err = syscall.EXDEV
	case !s.calm && op.Mutates && s.oneIn(50):
		err = syscall.ENOSPC
	case !s.calm && s.oneIn(300):
		err = syscall.EIO
	case op.Name == "sync" && s.onSync != nil && !s.onSync(op):
		err = memfs.ErrSkip
	}
	if op.Mutates || err != nil {
		s.note("  %s %s: %v", op.Name, op.Path, err)
	}
	return err
}

// run plays the scenario and returns what is wrong with the outcome.
func (s *sim) run() error {
	s.calm = true
	s.app.write()
	for s.process == nil || !s.process.flows[0].recovered || !s.process.flows[len(s.process.flows)-1].recovered {
		s.step() // the guarantees begin with the first start
	}
	s.calm = false
	for range s.steps {
		time.Sleep(time.Duration(1+s.random.IntN(400)) * time.Millisecond)
		switch s.random.IntN(12) {
		case 0, 1:
			s.app.write()
		case 2:
			s.app.rotate()
		case 3:
			s.output.disturb()
		default:
			s.step()
		}
		if s.dead {
			s.crash(s.oneIn(3))
		}
	}

	s.calm = true
	s.app.finish()
	for range 2 { // what the first round counted as done must stay done
		if err := s.drain(); err != nil {
			return err
		}
		s.crash(false)
	}
	return errors.Join(s.drain(), s.check())
}

func (s *sim) crash(keepCache bool) {
	s.note("crash, cache kept: %t", keepCache)
	if keepCache {
		s.disk.Kill()
	} else {
		s.disk.CutPower()
	}
	if s.dead {
		s.crashes++
	}
	s.dead, s.process = false, nil
	for !s.calm && s.oneIn(2) { // the application does not wait for the agent
		time.Sleep(time.Second)
		s.app.write()
		s.app.rotate()
		s.output.disturb()
	}
}

func (s *sim) start() error {
	plan, err := Build(conf.Parse("/agent.conf", s.config), "")
	must(err)
	log := slog.New(slog.DiscardHandler)
	if s.verbose != nil {
		log = slog.New(slog.NewTextHandler(s.verbose, nil))
	}
	a, err := newAgent("/state", plan, Options{Log: log, disk: s.disk.View(s.fault)})
	if err == nil {
		err = a.arrange(plan, false)
	}
	if err != nil {
		return err
	}
	if k1 := plan.find(kindSink, "k1"); s.forget {
		k1.env.State = forgetful{k1.env.State}
		must(k1.sink.Open(k1.env))
	}
	s.process = &simProcess{agent: a}
	for _, f := range a.current.Load().flows {
		s.process.flows = append(s.process.flows, &simFlow{flow: f})
	}
	return nil
}

// forgetful is a ledger that does not record uploads.
type forgetful struct{ component.State }

func (f forgetful) Commit(changes ...event.Change) error {
	if len(changes) == 1 && strings.Contains(string(changes[0].Value), `"token"`) {
		return nil
	}
	return f.State.Commit(changes...)
}

// step does one thing that the agent's goroutines might do next.
func (s *sim) step() {
	if s.process == nil {
		s.note("start: %v", s.start())
		return
	}
	f := s.process.flows[s.random.IntN(len(s.process.flows))]
	actions := []func(*simFlow) error{s.read, s.read, s.deliver, s.deliver, s.checkpoint, s.publish, s.publish}
	action := actions[s.random.IntN(len(actions))]
	if !f.recovered {
		action = s.recover
	}
	if err := action(f); err != nil {
		s.note("flow %s failed: %v", f.name, err)
		*f = simFlow{flow: f.flow}
	}
}

func (s *sim) recover(f *simFlow) (err error) {
	f.tasks, err = f.recover(context.Background())
	f.recovered = true
	return err
}

func (s *sim) read(f *simFlow) error {
	for _, in := range f.inputs {
		j, err := in.read(context.Background())
		if errors.Is(err, source.ErrIdle) {
			continue
		} else if err != nil {
			return err
		}
		s.note("read %d events of %s", len(j.batch.Events), j.batch.Origin)
		must(j.intercept(context.Background()))
		f.queue = append(f.queue, j)
	}
	return nil
}

func (s *sim) deliver(f *simFlow) error {
	if len(f.queue) == 0 || f.queue[0].room() != nil {
		return nil
	}
	err := f.deliver(context.Background(), f.queue[0])
	if errors.Is(err, sink.ErrUnavailable) {
		return nil
	}
	f.queue = f.queue[1:]
	return err
}

func (s *sim) checkpoint(f *simFlow) error {
	if f.noCheckpoint() != nil {
		return nil
	}
	s.note("checkpoint %s", f.name)
	tasks, err := f.checkpoint(context.Background(), s.calm || s.oneIn(10))
	f.tasks = append(f.tasks, tasks...)
	return err
}

func (s *sim) publish(f *simFlow) error {
	if len(f.tasks) == 0 {
		return nil
	}
	lane := f.tasks[s.random.IntN(len(f.tasks))].lane
	i := slices.IndexFunc(f.tasks, func(t task) bool { return t.lane == lane })
	err := f.tasks[i].Run(context.Background())
	s.note("publish: %v", err)
	if errors.Is(err, sink.ErrSetAside) {
		s.setAside++
	} else if errors.Is(err, errRestart) {
		return err
	} else if err != nil {
		return nil
	}
	f.tasks = append(f.tasks[:i], f.tasks[i+1:]...)
	return nil
}

// drain runs the agent without faults until it has nothing left to do.
func (s *sim) drain() error {
	if s.process == nil {
		if err := s.start(); err != nil {
			return fmt.Errorf("cannot start: %w", err)
		}
	}
	for quiet, rounds := 0, 0; quiet < 4; rounds++ {
		time.Sleep(3 * time.Second)
		quiet++
		for _, f := range s.process.flows {
			var err error
			if !f.recovered {
				err = s.recover(f)
			}
			for busy := true; busy && err == nil && rounds < 10_000; rounds++ {
				err = s.read(f)
				moves := slices.ContainsFunc(f.queue, func(j *job) bool { return len(j.batch.Position) > 0 })
				if busy = len(f.queue)+len(f.tasks) > 0; moves || len(f.tasks) > 0 {
					quiet = 0
				}
				err = errors.Join(err, s.deliver(f), s.checkpoint(f), s.publish(f))
			}
			if err != nil || rounds >= 10_000 {
				return errors.Join(errors.New("the agent does not come to rest"), err)
			}
		}
	}
	return nil
}
