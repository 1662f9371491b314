// Package agenttest runs a whole agent inside an example or a test of a component.
package agenttest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"millrace/agent"
	_ "millrace/channel/memory"
	"millrace/conf"
	"millrace/event"
	"millrace/sink"
	"millrace/sink/direct"
	_ "millrace/source/seq"
)

const base = `
a1.sources = r1
a1.channels = c1
a1.sinks = k1
a1.sources.r1.type = seq
a1.sources.r1.totalEvents = 3
a1.sources.r1.channels = c1
a1.channels.c1.type = memory
a1.sinks.k1.type = print
a1.sinks.k1.channel = c1
`

// Run runs an agent to the end of its input, on new state. Unless keys say otherwise, source r1 makes the
// events 0, 1 and 2, channel c1 is in memory, and sink k1 prints bodies. Rejects and any error are printed last.
func Run(keys ...string) {
	dir, err := os.MkdirTemp("", "agenttest")
	if err == nil {
		err = errors.Join(run(dir, base+strings.Join(keys, "\n")), os.RemoveAll(dir))
	}
	if err != nil {
		fmt.Println("error:", err)
	}
}

func run(dir, config string) error {
	plan, err := agent.Build(conf.Parse("keys", config), "a1")
	if err != nil {
		return err
	}
	ctx := context.Background()
	a, err := agent.Start(ctx, plan, agent.Options{StateDir: dir, Once: true, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	return errors.Join(a.Finish(ctx, 30*time.Second), a.Stop(time.Second), agent.EachReject(dir, func(r agent.Reject) error {
		_, err := fmt.Printf("rejected %s: %s: %s\n", r.Body, r.Reason, r.Detail)
		return err
	}))
}

func init() {
	sink.Types.Register(sink.Spec{Type: "print", Summary: "Prints bodies.", New: func(*conf.Options) sink.Sink { return new(printer) }})
}

type printer struct{ direct.Sink }

func (*printer) Write(_ context.Context, b *event.Batch) error {
	for i := range b.Events {
		fmt.Printf("%s\n", b.Body(&b.Events[i]))
	}
	return nil
}
