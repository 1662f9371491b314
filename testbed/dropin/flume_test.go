//go:build testbed

package dropin

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"millrace/testbed/bed"
	"millrace/testbed/rig"
)

// tailing is an agent that both programs can run. It lacks its sinks' keys.
const tailing = `
a1.sources = r1
a1.channels = c1
a1.sinks = k1
a1.sources.r1.type = TAILDIR
a1.sources.r1.filegroups = f1
a1.sources.r1.filegroups.f1 = @IN@/app.*
a1.sources.r1.writePosInterval = 100
a1.sources.r1.maxBackoffSleep = 100
a1.sources.r1.channels = c1
a1.channels.c1.type = memory
a1.channels.c1.capacity = 1000
a1.channels.c1.keep-alive = 1
` + withPositionFile + "\n"

// rolling returns the keys of a sink that writes to a folder of its name.
func rolling(t *testing.T, h *rig.Host, name, from string) string {
	rig.Must(t, os.MkdirAll(h.Out+"/"+name, 0o755))
	return rig.Keys("sinks."+name, "type = file_roll", "sink.rollInterval = 0", "channel = "+from, "sink.directory = "+h.Out+"/"+name)
}

func written(t *testing.T, h *rig.Host, folder string) (lines []string) {
	files, _ := filepath.Glob(h.Out + "/" + folder + "/[^._]*")
	for _, file := range files {
		lines = append(lines, strings.Fields(rig.Read(t, file))...)
	}
	slices.Sort(lines)
	return lines
}

func numbered(prefix string, from, to int) (lines []string) {
	for i := from; i < to; i++ {
		lines = append(lines, fmt.Sprintf("%s%05d", prefix, i))
	}
	return lines
}

func log(h *rig.Host, lines []string) { h.Append("app.log", strings.Join(lines, "\n")+"\n") }

func wantLines(t *testing.T, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %d lines, want %d:\n%.300s", len(got), len(want), strings.Join(got, " "))
	}
}

func startFlume(t *testing.T, h *rig.Host) *bed.FlumeAgent {
	return bed.ApacheFlume(t).Start(rig.Read(t, h.Config))
}

func TestTakingTurnsOnALog(t *testing.T) {
	t.Parallel()
	h := rig.New(t)
	h.Configure(tailing, rolling(t, h, "k1", "c1"))
	for turn := range 2 {
		first := turn * 1000
		log(h, numbered("n", first, first+500))
		flume := startFlume(t, h)
		rig.Eventually(t, "Flume to catch up", func() bool { return len(written(t, h, "k1")) >= first+500 })
		flume.Stop()
		if !strings.Contains(positionsOf(h), fmt.Sprintf(`"pos":%d,`, 7*(first+500))) {
			t.Fatalf("Flume left %s", positionsOf(h))
		}
		log(h, numbered("n", first+500, first+1000))
		h.Once()
		wantLines(t, written(t, h, "k1"), numbered("n", 0, first+1000))
	}
}

func TestSameRoutesAsFlume(t *testing.T) {
	t.Parallel()
	const routes = `
a1.channels = c1 c2 c3
a1.channels.c2.type = memory
a1.channels.c3.type = memory
a1.sinks = k1 standby left right k3
a1.sources.r1.channels = c1 c2 c3
a1.sources.r1.interceptors = i
a1.sources.r1.interceptors.i.type = regex_extractor
a1.sources.r1.interceptors.i.regex = ^([a-c])
a1.sources.r1.interceptors.i.serializers = s
a1.sources.r1.interceptors.i.serializers.s.name = kind
a1.sources.r1.selector.type = multiplexing
a1.sources.r1.selector.header = kind
a1.sources.r1.selector.mapping.a = c1
a1.sources.r1.selector.mapping.b = c1 c2
a1.sources.r1.selector.optional.a = c3
a1.sources.r1.selector.optional.c = c2
a1.sources.r1.selector.default = c3
a1.sinkgroups = g1 g2
a1.sinkgroups.g1.sinks = standby k1
a1.sinkgroups.g1.processor.type = failover
a1.sinkgroups.g1.processor.priority.k1 = 10
a1.sinkgroups.g1.processor.priority.standby = 5
a1.sinkgroups.g2.sinks = left right
a1.sinkgroups.g2.processor.type = load_balance
`
	a, b, c, d := numbered("a", 0, 20), numbered("b", 0, 20), numbered("c", 0, 20), numbered("d", 0, 20)
	for _, program := range []string{"Flume", "millrace"} {
		h := rig.New(t)
		h.Configure(tailing, routes, rolling(t, h, "k1", "c1"), rolling(t, h, "standby", "c1"), rolling(t, h, "left", "c2"), rolling(t, h, "right", "c2"), rolling(t, h, "k3", "c3"))
		log(h, slices.Concat(a, b, c, d))
		if program == "Flume" {
			flume := startFlume(t, h)
			rig.Eventually(t, "Flume to deliver", func() bool { return len(written(t, h, "*")) >= 140 })
			flume.Stop()
		} else {
			h.Once()
		}
		t.Log(program)
		wantLines(t, written(t, h, "k1"), slices.Concat(a, b))
		wantLines(t, written(t, h, "standby"), nil)
		wantLines(t, written(t, h, "[lr]*"), slices.Concat(b, c))
		wantLines(t, written(t, h, "k3"), slices.Concat(a, c, d))
	}
}

// Lines go from millrace through one topic to Flume, and from Flume through another to millrace, with a header.
func TestKafkaChannelWithFlume(t *testing.T) {
	t.Parallel()
	broker := bed.Kafka(t)
	there, back := broker.Topic(), broker.Topic()
	end := func(name, writes, reads string) *rig.Host {
		h := rig.New(t)
		config := tailing + rolling(t, h, "k1", "c2") + sink + "sink.serializer = header_and_text\n" + source + "headers.f1.from = " + name + "\na1.channels = c1 c2\n"
		for c, topic := range map[string]string{"c1": writes, "c2": reads} {
			config += rig.Keys("channels."+c, "type = org.apache.flume.channel.kafka.KafkaChannel",
				"kafka.bootstrap.servers = "+broker.Address, "kafka.topic = "+topic, "kafka.consumer.group.id = "+topic)
		}
		log(h, numbered(name, 0, 100))
		return h.Configure(config, sink+"sink.rollInterval = 1")
	}
	ours, theirs := end("millrace", there, back), end("flume", back, there)
	d, flume := ours.Start(), startFlume(t, theirs)
	rig.Eventually(t, "both to receive", func() bool { return len(written(t, ours, "k1")) >= 200 && len(written(t, theirs, "k1")) >= 200 })
	d.Stop()
	flume.Kill()
	for h, from := range map[*rig.Host]string{ours: "flume", theirs: "millrace"} {
		wantLines(t, written(t, h, "k1"), append(numbered(from, 0, 100), slices.Repeat([]string{"{from=" + from + "}"}, 100)...))
	}
}

// Flume's monitor binds every interface, so each program runs in a network of its own.
func TestSameCountersAsFlume(t *testing.T) {
	t.Parallel()
	const script = `ip link set lo up; "$@" >&2 &
until curl -s --noproxy '*' 127.0.0.1:41414/metrics | grep '"EventDrainSuccessCount":"50"'; do kill -0 $! || exit 1; sleep 0.2; done`
	counters := func(command func(h *rig.Host) *exec.Cmd) (all map[string]map[string]string) {
		h := rig.New(t)
		h.Configure(tailing, rolling(t, h, "k1", "c1"), "a1.channels = c1 c2", source+"channels = c1 c2", "a1.channels.c2.type = file")
		log(h, numbered("n", 0, 50))
		inner := command(h)
		ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
		defer cancel()
		c := exec.CommandContext(ctx, "unshare", append([]string{"-rnpf", "--mount-proc", "--kill-child", "sh", "-c", script, "sh"}, inner.Args...)...)
		c.Dir, c.Env = inner.Dir, inner.Env
		var said strings.Builder
		c.Stderr = &said
		out, err := c.Output()
		if err != nil {
			t.Fatalf("%v\n%s", err, &said)
		}
		rig.Must(t, json.Unmarshal(out, &all))
		return all
	}
	const monitoring = "-Dflume.monitoring.type=http"
	theirs := counters(func(h *rig.Host) *exec.Cmd {
		return bed.ApacheFlume(t).Java(monitoring, "org.apache.flume.node.Application", "-n", "a1", "-f", h.Config)
	})
	ours := counters(func(h *rig.Host) *exec.Cmd {
		return h.Command(t.Context(), "agent", monitoring, "-n", "a1", "-f", h.Config)
	})
	wantLines(t, slices.Sorted(maps.Keys(ours)), slices.Sorted(maps.Keys(theirs)))
	for component, want := range theirs {
		if got, want := slices.Sorted(maps.Keys(ours[component])), slices.Sorted(maps.Keys(want)); !slices.Equal(got, want) {
			t.Errorf("%s has %v, in Flume %v", component, got, want)
		}
		for _, name := range []string{"Type", "StopTime", "EventAcceptedCount", "EventPutSuccessCount", "EventTakeSuccessCount", "ChannelSize", "ChannelCapacity", "Open", "Closed", "Unhealthy"} {
			if got := ours[component][name]; got != want[name] {
				t.Errorf("%s.%s is %q, in Flume %q", component, name, got, want[name])
			}
		}
	}
}
