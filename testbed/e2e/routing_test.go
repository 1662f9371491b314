package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"millrace/testbed/rig"
)

// sinkTo configures a sink that writes the days of a channel under a folder of the host.
func sinkTo(name, channel, folder string) string {
	return rig.Keys("sinks."+name, "type = hdfs", "channel = "+channel, "hdfs.path = ./"+folder+"/%Y-%m-%d", "hdfs.timeZone = Asia/Shanghai", "hdfs.fileType = DataStream")
}

const secondChannel = "a1.channels = c1 c2\na1.sinks = k1 k2\na1.sources.r1.channels = c1 c2\n"

func TestReplicatingUnderKills(t *testing.T) {
	h := host(t, secondChannel+"a1.channels.c2.type = SPILLABLEMEMORY", "a1.channels.c2.memoryCapacity = 10", sinkTo("k2", "c2", "copy"))
	killWhileWriting(t, h, 6)
	h.Check(h.Out)
	h.Check(h.Dir + "/copy")
}

func TestMultiplexing(t *testing.T) {
	const selector = "a1.sources.r1.selector."
	h := host(t, byTable, "a1.sinks.k1.hdfs.path = @OUT@/one", secondChannel+"a1.channels.c2.type = file", sinkTo("k2", "c2", "out/two"),
		selector+"type = multiplexing", selector+"header = tableName", selector+"mapping.users = c1", selector+"mapping.orders = c2")
	line := func(table string) string { return fmt.Sprintf(`{"table":%q,"ts":%d}`, table, rig.Midnight) }
	h.Append("app.log", h.Expect("one", line("users"))+line("other")+"\n"+h.Expect("two/2024-03-06", line("orders")))
	h.Once()
	h.Check(h.Out)
	if all := rejects(t, h); len(all) != 1 || all[0].Reason != "unmapped" || all[0].Body != line("other") {
		t.Errorf("rejects: %v", all)
	}
}

func TestOptionalChannelDoesNotHoldUpTheSource(t *testing.T) {
	h := host(t, secondChannel+"a1.channels.c2.type = memory", "a1.sources.r1.selector.optional = c2",
		sinkTo("k2", "c2", "agent.conf/blocked"), "a1.sinks.k2.hdfs.maxStagedBytes = 1")
	h.Log("app.log", 50_000)
	d := h.Start("--stop-timeout=1s")
	d.AwaitMetric(50_000, "millrace_events_in_total", `component="k1"`)
	d.AwaitMetric(1, "millrace_events_filtered_total", `component="c2"`)
	d.Stop()
	h.Check(h.Out)
}

func TestLoadBalancingUnderKills(t *testing.T) {
	h := host(t, "a1.sinks = k1 k2 k3", sinkTo("k2", "c1", "out"), sinkTo("k3", "c1", "out"), "a1.sinks.k2.hdfs.filePrefix = second",
		"a1.sinkgroups = g1", "a1.sinkgroups.g1.sinks = k1 k2", "a1.sinkgroups.g1.processor.type = load_balance")
	killWhileWriting(t, h, 6)
	h.Log("app.log", 50_000) // several batches, however little the killed agents did
	h.Once()
	h.Check(h.Out)
	equal(t, "the second sink wrote", slices.ContainsFunc(rig.Files(t, h.Out), func(name string) bool { return strings.Contains(name, "second") }), true)
}

func TestFailoverAndBack(t *testing.T) {
	const group = "a1.sinkgroups.g1."
	h := host(t, rollFast, "a1.sinks = k2 k1", sinkTo("k2", "c1", "standby"), "a1.sinkgroups = g1", group+"sinks = k2 k1",
		group+"processor.type = failover", group+"processor.priority.k1 = 10", group+"processor.priority.k2 = 5")
	release := blockStore(t, h)
	d := h.Start()
	expectAt := func(sink string, total int) {
		h.Log("app.log", 100)
		d.AwaitMetric(total, "millrace_events_in_total", `component="`+sink+`"`)
	}
	expectAt("k1", 100)
	d.AwaitMetric(1, "millrace_failing")
	expectAt("k2", 100)
	release()
	d.AwaitPublished(100)
	rig.Eventually(t, "the first sink to be well", func() bool { return d.Metric("millrace_failing") == 0 })
	expectAt("k1", 200)
	d.Stop()
	rig.Must(t, os.CopyFS(h.Out, os.DirFS(h.Dir+"/standby")))
	h.Check(h.Out)
}

func TestRollKeys(t *testing.T) {
	t.Parallel()
	sizes := func(t *testing.T, h *rig.Host) (lines []int) {
		for _, file := range rig.Files(t, h.Out) {
			lines = append(lines, strings.Count(rig.Read(t, h.Out+"/"+file), "\n"))
		}
		return lines
	}
	for key, want := range map[string]string{"rollCount = 4": "[4 4 2]", "rollSize = 30": "[3 3 3 1]", "rollSize = 31": "[4 4 2]"} {
		t.Run(key, func(t *testing.T) {
			h := host(t, plainText, "a1.sinks.k1.hdfs."+key, "a1.sinks.k1.hdfs.filePrefix = logs", "a1.sinks.k1.hdfs.fileSuffix = .txt")
			h.Append("app.log", strings.Repeat("ten  bytes\n", 10))
			h.Once()
			equal(t, "lines in each file", fmt.Sprint(sizes(t, h)), want)
			name := rig.Files(t, h.Out)[0]
			equal(t, name, strings.HasPrefix(name, "logs.1") && strings.HasSuffix(name, ".txt"), true)
		})
	}
	t.Run("idleTimeout", func(t *testing.T) {
		h := host(t, plainText, "a1.sinks.k1.hdfs.rollInterval = 0", "a1.sinks.k1.hdfs.idleTimeout = 1")
		h.Append("app.log", "line\n")
		h.Start().AwaitPublished(1)
	})
	t.Run("no rule at all", func(t *testing.T) {
		rig.Contains(t, host(t, "a1.sinks.k1.hdfs.rollInterval = 0").Once(), "files appear 1h0m0s after their first event")
	})
}

func TestAgentNeverFeedsOnItsOwnFiles(t *testing.T) {
	h := host(t)
	h.Log("app.log", 10)
	for keys, want := range map[string]string{
		"a1.sources.r1.filegroups.f1 = @DIR@/**/.*":                                                              "the files that sink k1 writes",
		"a1.sources.r1.filegroups.f1 = @IN@/.*\na1.sinks.k1.type = file_roll\na1.sinks.k1.sink.directory = @IN@": "the files that sink k1 writes",
		"a1.sources.r1.filegroups.f1 = @DIR@/**/.*\n" + rig.Gzip:                                                 "own state",
	} {
		out, err := h.Configure(job(keys)...).TryOnce()
		equal(t, "refused", err != nil, true)
		rig.Contains(t, out, want, "narrow")
	}
	h.Configure(job("a1.sources.r1.filegroups.f1 = @DIR@/**/app.*")...).Once()
	h.Once()
	h.Check(h.Out)
}
