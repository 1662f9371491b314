package agent

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"millrace/conf"
	"millrace/event"
	"millrace/source"
	"millrace/source/sql/sqltest"
	"millrace/testbed/rig"
)

var currentSimTable *simTable

func init() {
	source.Types.Register(source.Spec{Type: "simtable", New: func(o *conf.Options) source.Source {
		if currentSimTable.piecemeal {
			return piecemeal{currentSimTable.table.Source(o)}
		}
		return currentSimTable.table.Source(o)
	}})
}

// piecemeal is a source that allows a checkpoint after every batch.
type piecemeal struct{ source.Source }

func (p piecemeal) Read(ctx context.Context, b *event.Batch) error {
	defer func() { b.Unfinished = false }()
	return p.Source.Read(ctx, b)
}

// simTable is an application with a database that it reaches over a bad network.
type simTable struct {
	*sim
	tableCase
	table *sqltest.Table

	rows      []simRow
	writes    int
	snapshots map[string][]string // each line that a snapshot could hold → all its lines
}

type tableCase struct {
	strategy, column, window string
	piecemeal                bool
}

type simRow struct {
	line      string
	committed time.Time
}

func (c tableCase) input(s *sim) application {
	t := &simTable{sim: s, tableCase: c, table: sqltest.New("id BIGINT", "n BIGINT", "at TIMESTAMPTZ"), snapshots: map[string][]string{}}
	t.table.Fault = func() error {
		if s.dies() || !s.calm && s.oneIn(100) {
			return errors.New("connection lost")
		}
		return nil
	}
	for _, key := range []string{"type = simtable", "interceptors =", "table = t", "timeZone = UTC", "schedule = 1s",
		"strategy = " + c.strategy, "column = " + c.column, "lateCommitWindow = " + c.window, "maxRecentRows = " + s.pick("4", "1000")} {
		s.config += "\na1.sources.r1." + key
	}
	if c.column == "at" { // so that the run crosses a midnight
		time.Sleep(24*time.Hour - 30*time.Second)
	}
	currentSimTable = t
	return t
}

func (t *simTable) write() {
	// Times are in whole seconds and n grows slowly, so that ties are common.
	now := time.Now().UTC()
	at, n := strconv.Quote(now.Format(time.RFC3339)), strconv.FormatInt(now.Unix(), 10)
	if t.writes++; t.strategy == "full" {
		var lines []string
		for id := range min(t.writes, 8) {
			lines = append(lines, t.table.Put(0, strconv.Itoa(id), strconv.Itoa(t.writes), at))
		}
		for _, line := range lines {
			t.snapshots[line] = lines
		}
		return
	}
	for range 1 + t.random.IntN(6) {
		id, delay := len(t.rows), time.Duration(t.random.IntN(2)*t.random.IntN(3900))*time.Millisecond
		if old := t.random.IntN(id + 1); t.strategy == "changed" && old < id && !t.rows[old].committed.After(now) && t.oneIn(2) {
			// A version that is replaced between two passes is never seen.
			id, n = old, strconv.Itoa(len(t.logs.fate))
			t.logs.fate[t.rows[id].line] = fate{t.logs.fate[t.rows[id].line].folder, true}
		} else {
			t.rows = append(t.rows, simRow{})
		}
		t.rows[id] = simRow{t.table.Put(delay, strconv.Itoa(id), n, at), now.Add(delay)}
		t.logs.fate[t.rows[id].line] = fate{folder: now.Format(time.DateOnly)}
		t.note("put %s after %v", t.rows[id].line, delay)
	}
}

func (t *simTable) rotate() {
	if t.strategy == "full" && t.oneIn(3) {
		time.Sleep(24 * time.Hour)
		t.write()
	}
}

func (t *simTable) finish() { time.Sleep(time.Hour / 2) }

// review expects in each day that has a snapshot the whole of one, and one for the last day.
func (t *simTable) review(arrived map[string][]string) {
	if t.strategy != "full" {
		return
	}
	days := map[string]bool{}
	for _, line := range slices.Sorted(maps.Keys(arrived)) {
		if day := arrived[line][0]; !days[day] {
			days[day] = true
			for _, fellow := range t.snapshots[line] {
				t.logs.fate[fellow] = fate{folder: day}
			}
		}
	}
	if today := time.Now().UTC().Format(time.DateOnly); !days[today] {
		t.output.failf("%s has no snapshot", today)
	}
}

func TestTableCrashes(t *testing.T) {
	for _, c := range []tableCase{{strategy: "full"}, {strategy: "incremental", column: "n"}, {strategy: "incremental", column: "at"}, {strategy: "changed", column: "at"}} {
		t.Run(c.strategy+" "+c.column, func(t *testing.T) {
			c.window = "5s"
			crashes := 0
			for seed := uint64(1); seed <= uint64(rig.Scaled(20)) || crashes < *crashPoints; seed++ {
				s, err := simulate(t, scenario{seed: seed, steps: simSteps, input: c.input})
				if crashes += s.crashes; err != nil {
					t.Fatalf("seed %d:\n%s\n%v", seed, s.config, err)
				}
			}
			t.Logf("%d crashes", crashes)
		})
	}
}

func TestTableSimulationHasTeeth(t *testing.T) {
	for _, c := range []tableCase{
		{"full", "", "5s", true}, {"incremental", "n", "5s", true}, {"incremental", "n", "0", false}, {"changed", "at", "0", false},
	} {
		var err error
		for seed := uint64(1); seed <= 300 && err == nil; seed++ {
			_, err = simulate(t, scenario{seed: seed, steps: simSteps, input: c.input})
		}
		if err == nil {
			t.Errorf("the simulation passes with %+v", c)
		}
		t.Logf("%+v: %.90v", c, err)
	}
}
