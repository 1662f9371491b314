package taildir

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"iter"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"millrace/event"
	"millrace/internal/fsys"
	"millrace/internal/fsys/memfs"
	"millrace/source"
	"millrace/testbed/rig"
)

var (
	races    = flag.Uint64("races", 300, "seeds for the races with logrotate")
	raceSeed = flag.Uint64("race-seed", 0, "run only this one, and print its steps")
)

// host is an application and its logrotate, which can take a step between any two calls of the tailer.
type host struct {
	*share
	random  *rand.Rand
	own     *memfs.FS
	written []string
	doomed  map[string]bool // written to a file that was already being compressed
}

func (h *host) notef(format string, args ...any) {
	if *raceSeed != 0 {
		fmt.Printf(time.Now().Format("04:05.000 ")+format+"\n", args...)
	}
}

func (h *host) add(path string, data []byte) {
	info, err := h.own.Lstat(path)
	open := h.own.Update
	if err != nil {
		open = h.own.Create
	}
	f, err := open(path)
	rig.Must(h.t, err)
	_, err = f.WriteAt(data, info.Size)
	rig.Must(h.t, errors.Join(err, f.Close()))
}

func (h *host) log(path string) (line string) {
	line = fmt.Sprint("line ", len(h.written))
	h.notef("%s: %s", path, line)
	h.written = append(h.written, line)
	h.add(path, []byte(line+"\n"))
	return line
}

// steps are logrotate's with compress and delaycompress, one system call at a time.
func (h *host) steps(yield func(string) bool) {
	const live = "/logs/app.log"
	step := func(format string, args ...any) { h.notef(format, args...); yield("") }
	inTwo := func(path string, data []byte) {
		for _, piece := range [][]byte{nil, data[:len(data)/2], data[len(data)/2:]} {
			h.add(path, piece)
			step("wrote %d bytes of %s", len(piece), path)
		}
	}
	for generation := range 6 {
		for range h.random.IntN(4) {
			h.log(live)
			yield("")
		}
		if plain, err := fsys.ReadFile(h.own, live+".1"); err == nil {
			info, _ := h.own.Lstat(live + ".1")
			if h.random.IntN(5) == 0 { // a writer that was held up since before the last rotation
				h.doomed[h.log(live+".1")] = true
			}
			var packed bytes.Buffer
			w, _ := gzip.NewWriterLevel(&packed, gzip.NoCompression)
			_, _ = w.Write(plain)
			rig.Must(h.t, w.Close())
			inTwo(live+".1.gz", packed.Bytes())
			rig.Must(h.t, h.own.SetModified(live+".1.gz", info.Modified))
			step("set its time")
			rig.Must(h.t, h.own.Remove(live+".1"))
			step("removed the plain file")
		}
		for n := generation; n > 0; n-- {
			if h.own.Rename(fmt.Sprintf("%s.%d.gz", live, n), fmt.Sprintf("%s.%d.gz", live, n+1)) == nil {
				step("renamed %d.gz", n)
			}
		}
		if h.log(live); h.random.IntN(2) == 0 {
			rig.Must(h.t, h.own.Rename(live, live+".1"))
			step("renamed the log")
			h.add(live, nil)
			step("created the log")
			continue
		}
		content, err := fsys.ReadFile(h.own, live)
		rig.Must(h.t, err)
		inTwo(live+".1", content)
		f, err := h.own.Update(live)
		rig.Must(h.t, errors.Join(err, f.Truncate(0), f.Close()))
		step("truncated the log")
	}
}

func TestRacesWithLogrotate(t *testing.T) {
	first, last := uint64(1), *races
	if *raceSeed != 0 {
		first, last = *raceSeed, *raceSeed
	}
	for seed := first; seed <= last && !t.Failed(); seed++ {
		onShare(t, []string{"", "r.filegroups.f = /logs/app.log"}[seed%2], func(s *share) {
			h := &host{share: s, random: rand.New(rand.NewPCG(seed, 0)), own: s.disk.View(nil), doomed: map[string]bool{}}
			got := map[string]int{}
			for _, line := range h.race() {
				got[line]++
			}
			for _, line := range h.written {
				if n := got[line]; n > 1 || n == 0 && !h.doomed[line] {
					t.Errorf("%s came %d times; to replay: go test ./source/taildir -run Races -race-seed %d", line, n, seed)
				}
				delete(got, line)
			}
			if len(got) > 0 {
				t.Errorf("seed %d: %v were never written", seed, got)
			}
		})
	}
}

// race returns the lines that were committed while the tailer was, at random, held up, set back and killed.
func (h *host) race() (committed []string) {
	h.log("/logs/app.log")
	committed = h.read(1)
	next, stop := iter.Pull(h.steps)
	defer stop()
	busy := true
	advance := func(most int) {
		for range h.random.IntN(most + 1) {
			pause := []time.Duration{time.Millisecond, time.Millisecond, time.Second, 6 * time.Second}[h.random.IntN(4)]
			if time.Sleep(pause); busy {
				_, busy = next()
			}
		}
	}
	pace := 2 + h.random.IntN(30)
	h.disk.Fault = func(op memfs.Op) error {
		if h.notef("    %s %s", op.Name, op.Path); strings.HasPrefix(op.Path, "/logs") && h.random.IntN(pace) == 0 {
			advance(3)
		}
		return nil
	}

	var pending []*event.Batch
	for busy {
		time.Sleep(time.Second)
		h.schedule.cost = 0 // the pauses in a scan would put the next one off for hours
		switch advance(2); h.random.IntN(10) {
		case 0:
			h.notef("  kill")
			rig.Must(h.t, h.Close())
			advance(20)
			h.nodes, h.resumed = map[fsys.ID]*node{}, false
			fallthrough
		case 1:
			h.notef("  resume")
			pending = nil
			rig.Must(h.t, h.Resume(h.t.Context()))
		case 2, 3, 4:
			h.notef("  checkpoint")
			for _, b := range pending {
				rig.Must(h.t, h.state.Commit(b.Position...))
				b.OnDurable()
				for i := range b.Events {
					committed = append(committed, string(b.Body(&b.Events[i])))
				}
			}
			pending = nil
		default:
			b := &event.Batch{}
			if err := h.Read(h.t.Context(), b); !errors.Is(err, source.ErrIdle) {
				rig.Must(h.t, err)
				h.notef("  read %d events of %s: %q", len(b.Events), b.Origin, b.Data)
				for _, change := range b.Position {
					h.notef("      %s %s", change.Key, change.Value)
				}
				pending = append(pending, b)
			}
		}
	}
	rig.Must(h.t, h.Resume(h.t.Context()))
	return append(committed, h.read(30)...)
}
