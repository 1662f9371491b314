package avroevent

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"millrace/event"
)

const sample = "\x02\x02a\x02b\x00\x04hi"

func TestKnownBytes(t *testing.T) {
	for _, datum := range []string{sample, "\x01\x08\x02a\x02b\x00\x04hi"} { // the second gives its block's size
		var b event.Batch
		rest, err := Decode(&b, []byte(datum+"more"))
		if err != nil || string(rest) != "more" {
			t.Fatal(rest, err)
		}
		if got := Append(nil, &b, &b.Events[0]); string(got) != sample {
			t.Errorf("got %q", got)
		}
	}
}

func roundTrip(t *testing.T, b *event.Batch) (datum []byte) {
	t.Helper()
	var back event.Batch
	e := &b.Events[0]
	datum = Append([]byte("x"), b, e)[1:]
	if rest, err := Decode(&back, datum); err != nil || len(rest) > 0 {
		t.Fatal(rest, err)
	}
	if got := &back.Events[0]; got.Time != e.Time || !bytes.Equal(back.Body(got), b.Body(e)) || !maps.Equal(back.HeaderMap(got), b.HeaderMap(e)) {
		t.Fatalf("%q did not survive", datum)
	}
	return datum
}

func TestRandomEvents(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		var b event.Batch
		b.SetShared("h0", "shared")
		e := b.Append(bytes.Repeat([]byte{byte(random.Int())}, random.IntN(300)), 0)
		for i := range random.IntN(100) {
			b.SetHeader(e, fmt.Sprint("h", i), fmt.Append(nil, random.Int()))
		}
		if random.IntN(2) == 0 {
			e.Time = random.Int64() - 1<<62
		}
		datum := roundTrip(t, &b)
		if _, err := Decode(&b, datum[:random.IntN(len(datum))]); err == nil || len(b.Events) != 1 {
			t.Fatalf("took part of %q", datum)
		}
	}
}

func TestTooManyHeaders(t *testing.T) {
	datum := append(bytes.Repeat([]byte{2, 0, 0}, MaxHeaders+1), 0, 0)
	if _, err := Decode(new(event.Batch), datum); err == nil {
		t.Error("accepted")
	}
}

func TestNoAllocationPerEvent(t *testing.T) {
	var b event.Batch
	datum, out := []byte("\x04\x08host\x02b\x12timestamp\x1a1709654400000\x00\x04hi"), []byte{}
	allocations := testing.AllocsPerRun(10, func() {
		b.Reset()
		for i := range 1000 {
			_, _ = Decode(&b, datum)
			out = Append(out[:0], &b, &b.Events[i])
		}
	})
	if allocations > 2 || !bytes.Equal(out, datum) {
		t.Errorf("%v allocations, and %q", allocations, out)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(sample))
	f.Fuzz(func(t *testing.T, data []byte) {
		var b event.Batch
		if _, err := Decode(&b, data); err == nil {
			roundTrip(t, &b)
		} else if len(b.Events) > 0 {
			t.Error("an event despite", err)
		}
	})
}
