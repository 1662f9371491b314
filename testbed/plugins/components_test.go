package plugins

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"millrace/agent"
	_ "millrace/channel/memory"
	"millrace/conf"
	"millrace/event"
	"millrace/interceptor"
	_ "millrace/interceptor/expr"
	"millrace/sink"
	"millrace/sink/direct"
	_ "millrace/source/seq"
	"millrace/testbed/rig"
)

// picky is a sink that refuses one body, and notes the others in taken.
type picky struct {
	direct.Sink
	refuses string
	taken   *[]string
}

var taken = map[string]*[]string{"a": {}, "b": {}}

func (p *picky) Write(_ context.Context, b *event.Batch) error {
	for i := range b.Events {
		if body := string(b.Body(&b.Events[i])); body == p.refuses {
			b.Reject(&b.Events[i], "disliked", "")
		} else {
			*p.taken = append(*p.taken, body)
		}
	}
	return nil
}

func init() {
	sink.Types.Register(sink.Spec{Type: "picky", New: func(o *conf.Options) sink.Sink {
		return &picky{refuses: o.String("refuses", "", ""), taken: taken[o.Required("list", "")]}
	}})
	interceptor.Types.Register(interceptor.Spec{Type: "broken", New: func(*conf.Options) interceptor.Interceptor { panic("a bug") }})
}

const twoSinks = `
a1.sources = r1
a1.channels = c1 c2
a1.sinks = k1 k2
a1.sources.r1.type = seq
a1.sources.r1.totalEvents = 3
a1.sources.r1.channels = c1 c2
a1.channels.c1.type = memory
a1.channels.c2.type = memory
a1.sinks.k1.type = picky
a1.sinks.k1.list = a
a1.sinks.k1.channel = c1
a1.sinks.k2.type = picky
a1.sinks.k2.list = b
a1.sinks.k2.channel = c2
`

func TestWhatOneSinkRefusedIsReplayedToItAlone(t *testing.T) {
	dir := t.TempDir()
	*taken["a"], *taken["b"] = nil, nil
	once := func(keys string, held int64) {
		t.Helper()
		plan, err := agent.Build(conf.Parse("keys", twoSinks+keys), "")
		rig.Must(t, err)
		a, err := agent.Start(t.Context(), plan, agent.Options{StateDir: dir, Once: true, Log: slog.New(slog.DiscardHandler)})
		rig.Must(t, err)
		rig.Must(t, a.Finish(t.Context(), time.Minute))
		rig.Must(t, a.Stop(time.Minute))
		if totals, err := agent.CountRejects(dir); err != nil || totals.Held != held {
			t.Fatalf("after %q: %+v, %v", keys, totals, err)
		}
		_, err = agent.Client{StateDir: dir}.Replay(t.Context(), "")
		rig.Must(t, err)
	}
	once("a1.sinks.k1.refuses = 0\na1.sinks.k2.refuses = 1", 2)
	once(chain("x", "x.type = expr", "x.keep = json.absent"), 2) // now an interceptor refuses both
	once("a1.sources.r1.channels = c1", 1)                       // the one for c2 must stay
	once("", 0)
	if !slices.Equal(*taken["a"], []string{"1", "2", "0"}) || !slices.Equal(*taken["b"], []string{"0", "2", "1"}) {
		t.Errorf("the sinks took %q and %q", *taken["a"], *taken["b"])
	}
}

func TestAPanicInNewIsAnErrorInTheConfiguration(t *testing.T) {
	_, err := agent.Build(conf.Parse("keys", twoSinks+chain("x", "x.type = broken")), "")
	rig.Contains(t, fmt.Sprint(err), "interceptors.x.type", "panicked", "a bug")
}
