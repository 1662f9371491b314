package agent

import (
	"errors"
	"log/slog"
	"testing"
	"time"

	"millrace/testbed/rig"
)

func TestChannelFailsInEitherOfItsFlows(t *testing.T) {
	h := rig.New(t).Configure(rig.MainJob, "a1.channels.c1.type = file")
	plan, err := Load(h.Config, "")
	rig.Must(t, err)
	a, err := newAgent(t.TempDir(), plan, Options{Log: slog.New(slog.DiscardHandler)})
	rig.Must(t, err)
	rig.Must(t, a.arrange(plan, false))
	now := a.current.Load()
	defer a.closeParts(now.parts)
	for _, f := range now.flows {
		f.trouble.set("", blame(plan.find(kindChannel, "c1"), errors.New("input/output error")))
		if got := gaugeValues(a.Status())[series{failing, kindChannel, "c1"}]; got != 1 {
			t.Errorf("in flow %s: millrace_failing is %v", f.name, got)
		}
		_, err := a.Metrics().Gather() // refuses a series that comes twice
		rig.Must(t, err)
		f.trouble.set("", nil)
	}
}

func TestFillCountsBytesToo(t *testing.T) {
	h := rig.New(t).Configure(rig.MainJob, "a1.sinks =", "a1.channels.c1.type = file", "a1.channels.c1.maxBytes = 100")
	h.Log("app.log", 10)
	plan, err := Load(h.Config, "")
	rig.Must(t, err)
	a, err := Start(t.Context(), plan, Options{StateDir: h.State, Log: slog.New(slog.DiscardHandler)})
	rig.Must(t, err)
	rig.Eventually(t, "a full channel", func() bool { return a.FlumeCounters()["CHANNEL.c1"]["ChannelFillPercentage"] == "100.0" })
	rig.Must(t, a.Stop(time.Minute))
}
