package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
	"time"

	"millrace/component"
	"millrace/conf"
	"millrace/event"
	"millrace/internal/fsys"
	"millrace/internal/fsys/memfs"
	"millrace/sink"
	"millrace/source"
	"millrace/testbed/rig"
)

// broker is a model of Kafka: partitions, one consumer group with generations, and one producer's transactions.
// Its calls fail as the simulated store's do.
type broker struct {
	*sim
	call func(func() error) error

	partitions [3][]string
	members    []string
	generation int
	offsets    [3]int
	notes      [3]string
	joined     int

	epoch     int
	committed string // the last transaction's name

	// Faults in the model, which the simulation must notice.
	anyGeneration, skipFinish, forgetTransactions bool
}

var currentBroker *broker

func init() {
	source.Types.Register(source.Spec{Type: "sim", New: func(*conf.Options) source.Source { return &simConsumer{broker: currentBroker} }})
	sink.Types.Register(sink.Spec{Type: "sim", New: func(*conf.Options) sink.Sink { return &simProducer{broker: currentBroker} }})
}

func (b *broker) evict(member string) {
	if i := slices.Index(b.members, member); i >= 0 {
		b.members, b.generation = slices.Delete(b.members, i, i+1), b.generation+1
	}
}

type simConsumer struct {
	*broker
	parcels   source.Parcels
	member    string
	readIn    int // the generation
	next      map[int]int
	unsettled int
}

func (*simConsumer) Open(component.Env) error         { return nil }
func (*simConsumer) Close() error                     { return nil }
func (*simConsumer) Wait(context.Context)             {}
func (*simConsumer) ExactlyOnce() bool                { return true }
func (c *simConsumer) Share(parcels source.Parcels)   { c.parcels = parcels }
func (c *simConsumer) Member() (group, member string) { return "g", c.member }

func (c *simConsumer) Resume(context.Context) error {
	c.evict(c.member)
	c.joined++
	c.member, c.readIn, c.next, c.unsettled = fmt.Sprint("m", c.joined), 0, nil, 0
	c.members, c.generation = append(c.members, c.member), c.generation+1
	return nil
}

func (c *simConsumer) Read(ctx context.Context, b *event.Batch) error {
	// A member learns of a rebalance only some time after it.
	if c.readIn != c.generation && (c.calm || c.oneIn(3)) {
		if c.unsettled > 0 || !slices.Contains(c.members, c.member) {
			return errors.New("the partitions are lost")
		}
		if err := c.takeAssignment(ctx); err != nil {
			return err
		}
	}
	for _, p := range slices.Sorted(maps.Keys(c.next)) {
		if c.next[p] == len(c.partitions[p]) {
			continue
		}
		for ; c.next[p] < len(c.partitions[p]) && len(b.Events) < 5; c.next[p]++ {
			b.Append([]byte(c.partitions[p][c.next[p]]), 0)
		}
		c.unsettled++
		b.Position, b.OnDurable = []event.Change{{Key: strconv.Itoa(p), Value: fmt.Append(nil, c.readIn, c.next[p])}}, func() { c.unsettled-- }
		return nil
	}
	return source.ErrIdle
}

func (c *simConsumer) takeAssignment(ctx context.Context) error {
	generation, next := c.generation, map[int]int{}
	for p := range c.partitions {
		if c.members[(p+generation)%len(c.members)] != c.member {
			continue
		}
		if next[p] = c.offsets[p]; !c.skipFinish {
			if err := c.parcels.Finish(ctx, c.notes[p]); err != nil {
				return err
			}
		}
	}
	c.readIn, c.next = generation, next
	return c.parcels.Clear(ctx, "g", func(_ context.Context, member, name string) (bool, error) {
		return !slices.Contains(c.members, member) && !slices.Contains(c.notes[:], name), nil
	})
}

func (c *simConsumer) Commit(_ context.Context, position []event.Change, note string) error {
	return c.call(func() error {
		for _, change := range position {
			var generation, next int
			p, _ := strconv.Atoi(change.Key)
			if _, err := fmt.Sscan(string(change.Value), &generation, &next); err != nil || generation != c.generation && !c.anyGeneration {
				return errors.New("illegal generation")
			}
			c.offsets[p], c.notes[p] = next, note
		}
		return nil
	})
}

type simProducer struct {
	*broker
	own     int // epoch
	written [][2]string
	name    string
}

func (*simProducer) Open(component.Env) error { return nil }
func (*simProducer) Close() error             { return nil }
func (*simProducer) Room() error              { return nil }
func (p *simProducer) Transaction() string    { return p.name }

func (p *simProducer) Recover(context.Context) ([]sink.Task, error) {
	p.epoch++
	p.own, p.written, p.name = p.epoch, nil, ""
	return nil, nil
}

func (p *simProducer) Write(_ context.Context, b *event.Batch) error {
	for i := range b.Events {
		p.written = append(p.written, [2]string{string(b.Body(&b.Events[i])), time.UnixMilli(b.Events[i].Time).UTC().Format(time.DateOnly)})
	}
	return nil
}

func (p *simProducer) Prepare(context.Context, bool) ([]event.Change, error) {
	if p.name = ""; len(p.written) > 0 {
		p.name = fmt.Sprint(p.random.Uint64())
	}
	return nil, nil
}

func (p *simProducer) CommitTransaction(context.Context) error {
	epoch, name, written := p.own, p.name, p.written
	return p.call(func() error {
		if epoch != p.epoch {
			return errors.New("fenced")
		}
		for _, w := range written {
			p.output.arrived[w[0]] = append(p.output.arrived[w[0]], w[1])
		}
		p.committed = name
		return nil
	})
}

func (p *simProducer) Commit(context.Context) ([]sink.Task, error) {
	p.written = nil
	return nil, nil
}

func (p *simProducer) Committed(_ context.Context, name string) (bool, error) {
	old := p.epoch
	err := p.call(func() error { p.epoch = max(p.epoch, old+1); return nil })
	return p.committed == name && !p.forgetTransactions, err
}

func simulateBroker(t *testing.T, seed uint64, faults broker, run func(*broker) error) (err error) {
	cryptotest.SetGlobalRandom(t, seed)
	synctest.Test(t, func(*testing.T) {
		faults.sim = newSim(replayable(scenario{seed: seed, steps: simSteps}))
		faults.call, currentBroker = simStore{simOutput: faults.output}.call, &faults
		err = run(currentBroker)
	})
	return err
}

// intoKafka is the usual simulation, with a transactional sink.
func intoKafka(b *broker) error {
	b.config = b.config[:strings.Index(b.config, "a1.sinks.k1.type")] + "a1.sinks.k1.type = sim\na1.sinks.k1.channel = c1"
	return b.run()
}

// outOfKafka has three collectors that crash, stall, lose their disks and are thrown out of the group.
func outOfKafka(b *broker) error {
	s := b.sim
	s.output.endpoint, s.output.jobMoves = "sim://cluster", false
	s.config = `
		a1.sources = r1
		a1.channels = c1
		a1.sinks = k1
		a1.sources.r1.type = sim
		a1.sources.r1.interceptors = when
		a1.sources.r1.interceptors.when.type = event_time
		a1.sources.r1.interceptors.when.notBefore = 1990-01-01
		a1.sources.r1.channels = c1
		a1.channels.c1.type = file
		a1.sinks.k1.type = hdfs
		a1.sinks.k1.channel = c1
		a1.sinks.k1.hdfs.path = sim://cluster/out/%Y-%m-%d
		a1.sinks.k1.hdfs.timeZone = UTC
		a1.sinks.k1.hdfs.fileType = DataStream
		a1.sinks.k1.hdfs.parallelUploads = 1
		a1.sinks.k1.hdfs.rollCount = 4`
	newDisk := func() *memfs.FS {
		disk := memfs.New(s.random)
		must(fsys.MakeDirs(disk, "/state", 0o700))
		return disk
	}
	disks, processes := [3]*memfs.FS{newDisk(), newDisk(), newDisk()}, [3]*simProcess{}
	for range s.steps / 2 {
		time.Sleep(300 * time.Millisecond)
		for line := range strings.FieldsSeq(s.logs.lines()) {
			if p := s.random.IntN(len(b.partitions)); s.logs.fate[line].folder != "" {
				b.partitions[p] = append(b.partitions[p], line)
			} else {
				s.logs.fate[line] = fate{optional: true}
			}
		}
		if s.output.disturb(); len(b.members) > 0 && s.oneIn(8) {
			b.evict(b.members[s.random.IntN(len(b.members))])
		}
		// One collector has a spell of steps, during which the others are as good as frozen.
		i := s.random.IntN(len(disks))
		s.disk, s.process = disks[i], processes[i]
		for n := s.random.IntN(25); n > 0 && !s.dead; n-- {
			s.step()
		}
		if s.dead {
			if s.disk.CutPower(); s.oneIn(2) {
				disks[i] = newDisk()
			}
			s.dead, s.process = false, nil
		}
		processes[i] = s.process
	}

	s.calm, s.disk, s.process, b.members = true, newDisk(), nil, nil
	b.generation++
	if err := s.drain(); err != nil {
		return err
	}
	for name := range s.output.remote {
		if strings.Contains(name, "/_millrace/") && s.output.strays[name] {
			delete(s.output.remote, name)
		} else if strings.Contains(name, "/_millrace/") {
			return fmt.Errorf("the manifest %s was left behind", path.Base(name))
		}
	}
	s.output.late = nil // they could only leave more strays
	return s.check()
}

func TestBrokerProtocols(t *testing.T) {
	for name, run := range map[string]func(*broker) error{"into": intoKafka, "out": outOfKafka} {
		t.Run(name, func(t *testing.T) {
			for seed := uint64(1); seed <= uint64(rig.Scaled(200)+*crashPoints/50); seed++ {
				if err := simulateBroker(t, seed, broker{}, run); err != nil {
					t.Fatalf("to replay: go test ./agent -run %s -seed %d\n%v", t.Name(), seed, err)
				}
			}
		})
	}
}

func TestBrokerSimulationHasTeeth(t *testing.T) {
	mustFail := func(what string, faults broker, run func(*broker) error) {
		for seed := uint64(1); seed <= 100; seed++ {
			if simulateBroker(t, seed, faults, run) != nil {
				return
			}
		}
		t.Errorf("the simulation does not miss %s", what)
	}
	mustFail("the check of the generation", broker{anyGeneration: true}, outOfKafka)
	mustFail("the finishing of manifests", broker{skipFinish: true}, outOfKafka)
	mustFail("the adoption of a pending checkpoint", broker{forgetTransactions: true}, intoKafka)
}

// replayable has the seed that -seed names print every step.
func replayable(sc scenario) scenario {
	if sc.seed == *onlySeed {
		sc.verbose = os.Stdout
	}
	return sc
}
