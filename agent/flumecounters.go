package agent

import (
	"cmp"
	"strconv"
	"strings"
)

// Flume's counters of calls, batches and connections have no counterpart here.
// They are served as zero, because monitoring scripts fail on a missing key.
var uncounted = map[string][]string{
	kindSource: {"AppendReceivedCount", "AppendAcceptedCount", "AppendBatchReceivedCount", "AppendBatchAcceptedCount",
		"OpenConnectionCount", "ChannelWriteFail", "GenericProcessingFail"},
	kindSink: {"ConnectionCreatedCount", "ConnectionClosedCount", "ConnectionFailedCount",
		"BatchEmptyCount", "BatchUnderflowCount", "BatchCompleteCount", "ChannelReadFail"},
}

// FlumeCounters returns the agent's counts under the names of Flume's JSON monitoring, in which every value is text.
func (a *Agent) FlumeCounters() map[string]map[string]string {
	all := map[string]map[string]string{}
	for _, f := range a.current.Load().flows {
		for _, p := range f.parts {
			kind := strings.ToUpper(p.kind)
			counters := f.flumeCounters(p)
			counters["Type"], counters["StartTime"], counters["StopTime"] = kind, strconv.FormatInt(a.started.UnixMilli(), 10), "0"
			all[kind+"."+p.name] = counters
		}
	}
	return all
}

func (f *flow) flumeCounters(p *part) map[string]string {
	counters, c := map[string]string{}, f.statusOf(p)
	set := func(n int64, names ...string) {
		for _, name := range names {
			counters[name] = strconv.FormatInt(n, 10)
		}
	}
	set(0, uncounted[p.kind]...)
	switch p.kind {
	case kindSource:
		set(c.EventsIn, "EventReceivedCount")
		set(c.EventsOut, "EventAcceptedCount")
		set(valueOf(p.meter.errors), "EventReadFail")
	case kindSink:
		// Staged events count, as those in a file that Flume has open do.
		set(c.EventsIn, "EventDrainAttemptCount")
		set(c.EventsIn-c.Rejected, "EventDrainSuccessCount")
		set(valueOf(p.meter.errors), "EventWriteFail")
	case kindChannel:
		set(c.EventsIn, "EventPutAttemptCount", "EventPutSuccessCount")
		set(c.EventsOut, "EventTakeAttemptCount", "EventTakeSuccessCount")
		set(c.PendingEvents, "ChannelSize")
		configured, _ := strconv.ParseInt(p.values["capacity"], 10, 64)
		capacity := cmp.Or(configured, 1_000_000) // Flume's defaults, which alerts were written against
		fill := float64(c.PendingEvents) / float64(capacity)
		if p.sink == nil {
			capacity, fill = cmp.Or(configured, 100), float64(c.PendingBytes)/float64(f.buffer)
		} else if limit := p.status().MaxBytes; limit > 0 {
			fill = max(fill, float64(c.PendingBytes)/float64(limit))
		}
		set(capacity, "ChannelCapacity")
		counters["ChannelFillPercentage"] = strconv.FormatFloat(100*min(fill, 1), 'f', 1, 64)
		if p.isLocalChannel() {
			set(valueOf(p.meter.errors), "EventPutErrorCount")
			set(0, "EventTakeErrorCount", "CheckpointWriteErrorCount", "CheckpointBackupWriteErrorCount")
			counters["Open"], counters["Closed"], counters["Unhealthy"] = "true", "0", "0"
			if c.Problem != nil && c.Problem.Ongoing {
				set(1, "Unhealthy")
			}
		}
	}
	return counters
}
