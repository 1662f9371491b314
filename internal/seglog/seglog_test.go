package seglog

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"millrace/event"
	"millrace/internal/fsys"
	"millrace/internal/fsys/memfs"
	"millrace/testbed/rig"
)

func describe(b *event.Batch) (events []string) {
	for i := range b.Events {
		events = append(events, fmt.Sprintf("%v %q", b.HeaderMap(&b.Events[i]), b.Body(&b.Events[i])))
	}
	return events
}

// survivors writes bodies, overwrites some bytes, and checks that just the events that were hit are lost.
func survivors(t *testing.T, bodies []string, at int, junk []byte) {
	t.Helper()
	disk := memfs.New(rand.New(rand.NewPCG(1, 1)))
	w, err := Recover(disk, Layout{Home: "/log", SegmentSize: 1 << 30, SegmentAge: time.Hour}, Index{})
	rig.Must(t, err)
	var written []string
	ends := []int64{0}
	for i, body := range bodies {
		var b event.Batch
		e := b.Append([]byte(body), 0)
		if b.SetShared("file", "f"); i%2 == 0 {
			e.Time = int64(i)
			b.SetHeader(e, "", []byte(body[:len(body)/2]))
		}
		rig.Must(t, w.Append(&b))
		written, ends = append(written, describe(&b)...), append(ends, w.Head.Bytes)
	}
	grown, _, err := w.Prepare()
	rig.Must(t, err)
	segment := grown[0]
	sound, err := fsys.ReadFile(disk, segment.Path("/log"))
	rig.Must(t, err)
	damaged := slices.Clone(sound)
	copy(damaged[at%len(damaged):], junk)
	rig.Must(t, fsys.Replace(disk, segment.Path("/log"), strings.NewReader(string(damaged))))

	var want, got []string
	for i := range written {
		if slices.Equal(sound[ends[i]:ends[i+1]], damaged[ends[i]:ends[i+1]]) {
			want = append(want, written[i])
		}
	}
	reader := Reader{Disk: disk, Home: "/log"}
	for place := segment.From; place != segment.To; {
		var b event.Batch
		place, err = reader.Read(segment, place, &b)
		rig.Must(t, err)
		got = append(got, describe(&b)...)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%x at %d left %d events, want %d", junk, at, len(got), len(want))
	}
}

func TestDamageCostsOnlyTheEventsThatItHits(t *testing.T) {
	var inner event.Batch
	record := string(appendRecord(nil, 0, &inner, inner.Append([]byte("a record inside a body"), 0)))
	random, pieces := rand.New(rand.NewPCG(1, 1)), []string{"", "plain", mark, record, strings.Repeat("x", 300)}
	for round := range 1500 {
		bodies := make([]string, 1+random.IntN(8))
		for i := range bodies {
			bodies[i] = pieces[random.IntN(len(pieces))] + pieces[random.IntN(len(pieces))]
		}
		if round%100 == 0 {
			bodies = append([]string{strings.Repeat("y", chunkSize-random.IntN(100)), strings.Repeat("z", 2*chunkSize)}, bodies...)
		}
		junk := []byte([]string{"\x00", "\xff\xff\xff\xff", mark, string(make([]byte, 100)), ""}[random.IntN(5)])
		survivors(t, bodies, random.IntN(2000), junk)
	}
}

func FuzzRead(f *testing.F) {
	f.Add("one", "two", uint16(5), []byte{1})
	f.Fuzz(func(t *testing.T, first, second string, at uint16, junk []byte) {
		eachHeader(junk, func(_, _ []byte) {}) // must not panic
		survivors(t, []string{first, second, first}, int(at), junk)
	})
}
