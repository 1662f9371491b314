package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"millrace/testbed/rig"
	"millrace/testbed/workload"
)

// The rows of an agent's usual life. Their wall time and CPU cover a steady spell, after the start.
func init() {
	rows = append(rows,
		row{name: "quiet/idle", run: idle(1, 10*time.Second)},
		row{name: "quiet/50000-idle-files", run: idle(50_000, time.Minute)},
		row{name: "quiet/1000-events-a-second", run: trickle()},
		row{name: "quiet/1000-events-a-second-gzip", run: trickle(rig.Gzip)},
	)
}

func idle(files int, spell time.Duration) func(*trial) usage {
	return func(t *trial) usage {
		t.read(shape{Lines: 2 * files, Files: files})
		t.once(rig.MainJob)
		t.verify()
		p := t.start(t.agent([]string{rig.MainJob}))
		p.untilLogged("following files")
		ready := time.Since(p.began)
		used := p.during(func() { time.Sleep(spell) })
		used.note += fmt.Sprintf(", ready in %v", ready.Round(time.Millisecond))
		return used
	}
}

// during measures p while spell runs.
func (p *process) during(spell func()) usage {
	began, before := time.Now(), p.cpuSoFar()
	spell()
	used := usage{wall: time.Since(began), cpu: p.cpuSoFar() - before}
	used.peak, used.note = p.peak.Load(), fmt.Sprintf("%.2f%% of a core", 100*used.cpu.Seconds()/used.wall.Seconds())
	return used
}

// trickle writes each line with a call of its own, as a logger does.
func trickle(keys ...string) func(*trial) usage {
	return func(t *trial) usage {
		t.in = &input{dir: filepath.Join(t.dir, "in"), days: workload.Days{}}
		must(os.Mkdir(t.in.dir, 0o755))
		log, err := os.Create(filepath.Join(t.in.dir, "app.log"))
		must(err)
		p := t.start(t.agent(append([]string{rig.MainJob}, keys...)))
		p.untilLogged("following files")

		random, at := rand.New(rand.NewPCG(3, 4)), time.UnixMilli(rig.Midnight).In(workload.Zone)
		var written workload.Digest
		used := p.during(func() {
			for i, began := 0, time.Now(); i < 20_000; i++ {
				time.Sleep(time.Until(began.Add(time.Duration(i) * time.Millisecond)))
				line := mainShape().AppendLine(nil, random, i, at)
				written.Add(line)
				_, err := log.Write(append(line, '\n'))
				must(err)
			}
		})
		// Killed 2 s after the last line, and robbed of its input, the agent must still have every line.
		time.Sleep(2 * time.Second)
		p.kill()
		must(errors.Join(log.Close(), os.Remove(log.Name())))
		t.once(append([]string{rig.MainJob}, keys...)...)
		t.in.days[at.Format(time.DateOnly)] = written
		t.verify()
		return used
	}
}
