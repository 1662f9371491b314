package intake

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"millrace/event"
	"millrace/source"
	"millrace/source/internal/sourcetest"
	"millrace/testbed/rig"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type bareQueue struct{ Queue }

func (q *bareQueue) Run(ctx context.Context) { q.Queue.Run(ctx, func() { <-ctx.Done() }) }

func start(t *testing.T, a *sourcetest.Agent, answers bool) *bareQueue {
	q := &bareQueue{Queue{Answers: answers}}
	rig.Must(t, a.Run(q))
	return q
}

func one(text string) func(*event.Batch) error {
	return func(b *event.Batch) error { b.Append([]byte(text), 0); return nil }
}

func (q *bareQueue) send(patience time.Duration, text string) <-chan error {
	answer := make(chan error, 1)
	go func() { answer <- q.Deliver(patience, one(text)) }()
	synctest.Wait()
	return answer
}

func TestAnswerAwaitsTheCheckpoint(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := sourcetest.New(t)
		q := start(t, a, true)
		first, second := q.send(0, "a"), q.send(0, "b")
		if b := a.Next(); !b.Urgent || len(b.Events) != 2 {
			t.Errorf("two senders gave %+v", b)
		}
		rig.Must(t, q.Resume(t.Context()))
		if synctest.Wait(); len(first)+len(second) > 0 {
			t.Fatal("answered before the checkpoint")
		}
		a.Expect("a", "b")
		rig.Must(t, errors.Join(<-first, <-second))

		unlucky := q.send(0, "c")
		if a.Stop(); !errors.Is(<-unlucky, ErrStopping) || len(a.Load()) > 0 {
			t.Error("a stop must fail the sender, and keep nothing of what it will send again")
		}
	})
}

func TestStalledFlowTakesNoSecondCopy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := sourcetest.New(t)
		q := start(t, a, true)
		q.send(Patience, "a")
		time.Sleep(20 * time.Second)
		if err := <-q.send(Patience, "a"); !errors.Is(err, ErrBusy) {
			t.Error(err)
		}
		next := q.send(Patience, "b")
		a.Expect("a", "b")
		rig.Must(t, <-next)
	})
}

func TestFailedFillLeavesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := sourcetest.New(t)
		q := start(t, a, true)
		q.send(0, "good")
		bad := errors.New("bad")
		if err := q.Deliver(0, func(b *event.Batch) error { b.Append([]byte("half"), 0); return bad }); !errors.Is(err, bad) {
			t.Error(err)
		}
		a.Expect("good")
	})
}

func TestFullQueueHoldsSendersBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := sourcetest.New(t)
		q := start(t, a, false)
		const count, size = 1000, 64 << 10
		go func() {
			for range count {
				_ = q.Put(func(b *event.Batch) { b.Append(make([]byte, size), 0) })
			}
		}()
		if synctest.Wait(); q.size < budget || q.size > budget+2*bundleBytes {
			t.Errorf("holds %d bytes", q.size)
		}
		if b := a.Next(); !b.Urgent || len(a.Checkpoint(b))+len(a.Take(count-len(b.Events))) != count {
			t.Error("a full queue must ask for a checkpoint, and then take the rest")
		}
	})
}

func TestDrainEndsDespiteABusySender(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := sourcetest.New(t)
		q := start(t, a, false)
		var sender sync.WaitGroup
		sender.Go(func() {
			for range 1000 {
				_ = q.Put(func(b *event.Batch) { b.Append(nil, 0) })
				time.Sleep(time.Millisecond)
			}
		})
		q.Drain()
		drained := 0
		for b := new(event.Batch); !errors.Is(q.Read(t.Context(), b), source.ErrIdle); b.Reset() {
			drained += len(a.Checkpoint(b))
		}
		if drained == 0 || drained == 1000 || len(q.bundles) > 0 {
			t.Errorf("drained %d, and left %d bundles", drained, len(q.bundles))
		}
		rig.Must(t, q.Resume(t.Context()))
		if sender.Wait(); drained+len(a.Take(1000-drained)) != 1000 {
			t.Error("the intake did not start again")
		}
	})
}

func TestEachEventOnceThroughRecoveriesAndStops(t *testing.T) {
	for seed := range uint64(50) {
		synctest.Test(t, func(t *testing.T) {
			random, a := rand.New(rand.NewPCG(seed, 0)), sourcetest.New(t)
			q := start(t, a, false)
			var want, got []string
			var inFlight []*event.Batch
			for i := range 200 {
				switch step := random.IntN(12); {
				case step < 5:
					rig.Must(t, q.Put(func(b *event.Batch) {
						if e := b.Append([]byte(strconv.Itoa(i)), 0); step == 0 {
							b.Reject(e, "why", "detail")
							want = append(want, fmt.Sprint("!why ", i))
						} else {
							b.SetHeader(e, "k", []byte("v"))
							e.Time, want = 5, append(want, fmt.Sprint("map[k:v timestamp:5] ", i))
						}
					}))
				case step < 8 && q.handed < len(q.bundles):
					inFlight = append(inFlight, a.Next())
				case step < 10 && len(inFlight) > 0:
					got, inFlight = append(got, a.Checkpoint(inFlight[0])...), inFlight[1:]
				case step == 10:
					inFlight = nil
					rig.Must(t, q.Resume(t.Context()))
				case step == 11:
					a.Stop()
					q, inFlight = start(t, a, false), nil
				}
			}
			q.Finish()
			rig.Must(t, q.Resume(t.Context()))
			got = append(got, a.Take(len(want)+1)...)
			rejectsLast := func(x, y string) int { return int(y[0]) - int(x[0]) }
			slices.SortStableFunc(got, rejectsLast)
			if slices.SortStableFunc(want, rejectsLast); !slices.Equal(got, want) || len(a.Load()) > 0 {
				t.Fatalf("seed %d:\n got %q\nwant %q\nstate %v", seed, got, want, a.Load())
			}
		})
	}
}

func TestNoAllocationPerEvent(t *testing.T) {
	q, text := start(t, sourcetest.New(t), false), bytes.Repeat([]byte("a line\n"), 2*bundleEvents)
	var b event.Batch
	allocations := testing.AllocsPerRun(20, func() {
		_ = ReadLines(bytes.NewReader(text), LineLimit{Bytes: 100}, func(c Chunk) error {
			return q.Put(func(b *event.Batch) {
				for line := range c.Lines() {
					b.Append(line.Text, 0)
				}
			})
		})
		for q.Read(t.Context(), &b) == nil {
			b.OnDurable()
		}
	})
	if allocations > bundleEvents/20 {
		t.Errorf("%v allocations for %d events", allocations, 2*bundleEvents)
	}
}
