package rejects

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"millrace/component/componenttest"
	"millrace/conf"
	"millrace/event"
	"millrace/internal/fsys"
	"millrace/source"
	"millrace/testbed/rig"
)

type unsynced struct{ fsys.OS }

func (unsynced) Sync(...string) error { return nil }

// replayRig drives a store as a flow does. An event's body names its reason and its file.
type replayRig struct {
	*Store
	t *testing.T

	// Since the last checkpoint, and before it:
	added, replayed   []string
	stored, delivered []string
	queue             []func() // batches that are read and not yet delivered
}

func newReplayRig(t *testing.T) *replayRig {
	r := &replayRig{Store: New(conf.Parse("", "r.rejects.maxBytes = 16MiB").Under("r")), t: t}
	env := componenttest.Env(t)
	env.Disk = unsynced{}
	rig.Must(t, r.Open(env))
	r.crash()
	return r
}

func (r *replayRig) crash() {
	r.added, r.replayed, r.queue = nil, nil, nil
	_, err := r.Recover(r.t.Context())
	rig.Must(r.t, err)
}

func (r *replayRig) checkpoint() {
	changes, err := r.Prepare(r.t.Context(), false)
	rig.Must(r.t, errors.Join(err, r.env.State.Commit(changes...)))
	_, err = r.Commit(r.t.Context())
	rig.Must(r.t, err)
	r.stored, r.delivered = append(r.stored, r.added...), append(r.delivered, r.replayed...)
	r.added, r.replayed = nil, nil
}

func (r *replayRig) reject(id, padding int, reason, file string) {
	var b, out event.Batch
	name := fmt.Sprint(reason, " ", file, " ", id)
	b.Origin = file
	e := b.Append([]byte(name+strings.Repeat("\n", padding)), 0)
	if reason != "cut" {
		b.Remember()
	}
	b.Reject(e, reason, "")
	CollectOriginals(&out, &b, func(string) string { return "" })
	rig.Must(r.t, r.Write(r.t.Context(), &out))
	r.added = append(r.added, name)
}

func (r *replayRig) read() bool {
	var b event.Batch
	step, err := r.Read(&b, nil)
	if errors.Is(err, source.ErrIdle) {
		return false
	}
	rig.Must(r.t, err)
	r.queue = append(r.queue, func() {
		for i := range b.Events {
			name := strings.TrimSpace(string(b.Body(&b.Events[i])))
			if r.replayed = append(r.replayed, name); strings.Fields(name)[1] != b.Origin || strings.HasPrefix(name, "cut") {
				r.t.Fatalf("%q was replayed, as from %s", name, b.Origin)
			}
		}
		rig.Must(r.t, r.Advance(step))
	})
	return true
}

func (r *replayRig) deliver() {
	if len(r.queue) > 0 {
		r.queue[0]()
		r.queue = r.queue[1:]
	}
}

func (r *replayRig) replayAll() {
	r.crash()
	for rig.Must(r.t, r.AskReplay("")); r.read(); {
		r.deliver()
	}
	r.checkpoint()
}

func (r *replayRig) held() (names []string) {
	rig.Must(r.t, Each(r.env.Disk, r.env.Dir, r.env.State.Load(), func(record Record) error {
		names = append(names, strings.TrimSpace(string(record.Body)))
		return nil
	}))
	return names
}

func TestEachRejectIsEitherHeldOrReplayedOnce(t *testing.T) {
	for seed := range uint64(60) {
		r, random := newReplayRig(t), rand.New(rand.NewPCG(seed, 0))
		pick := func(from ...string) string { return from[random.IntN(len(from))] }
		check := func() {
			if got := slices.Concat(r.held(), r.delivered); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(r.stored))) {
				t.Fatalf("seed %d: stored %q, held %q, delivered %q", seed, r.stored, r.held(), r.delivered)
			}
		}
		for id := range 150 {
			switch n := random.IntN(20); {
			case n < 7:
				r.reject(id, random.IntN(2)*random.IntN(200_000), pick("x", "x", "y", "cut"), pick("a", "a", "b"))
			case n < 11:
				r.read()
			case n < 15:
				r.deliver()
			case n < 18:
				r.checkpoint()
			case n < 19:
				rig.Must(r.t, r.AskReplay(pick("", "y")))
			default:
				r.crash()
				check()
			}
		}
		r.replayAll()
		if check(); slices.ContainsFunc(r.held(), func(name string) bool { return !strings.HasPrefix(name, "cut") }) {
			t.Fatalf("seed %d: left %q", seed, r.held())
		}
	}
}

func TestAReplayGoesOnPastDamage(t *testing.T) {
	r := newReplayRig(t)
	for id := range 3 {
		r.reject(id, 0, "x", "a")
	}
	r.checkpoint()
	path := r.segments[0].Path(r.env.Dir)
	data, err := os.ReadFile(path)
	rig.Must(r.t, errors.Join(err, os.WriteFile(path, []byte(strings.Replace(string(data), "x a 1", "x a ?", 1)), 0o600)))
	if r.replayAll(); !slices.Equal(r.delivered, []string{"x a 0", "x a 2"}) || len(r.held()) > 0 {
		t.Errorf("delivered %q, held %q", r.delivered, r.held())
	}
}
