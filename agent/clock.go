package agent

import (
	"slices"
	"strings"

	"millrace/conf"
	"millrace/event"
)

// timeBucketer is a sink that may file events by time.
type timeBucketer interface {
	// BucketsByTime reports whether its path has time escapes, and whether they show the time of writing.
	BucketsByTime() (dated, byWriteTime bool)
}

// clock is where the time of a source's events comes from.
type clock int

const (
	noClock clock = iota
	arrivalClock
	eventClock // as far as the configuration shows
)

// These read plain lines. Other sources may be sent a time with each event.
var timelessSources = []string{"taildir", "spooldir", "exec", "netcat", "netcatudp", "seq"}

// checkClocks warns of each source whose events would be filed by when they arrive, or have no time to be filed by.
func (plan *Plan) checkClocks(o *conf.Options) {
	warned := map[*part]bool{}
	for _, out := range plan.parts {
		bucketer, ok := ability[timeBucketer](out)
		if !ok {
			continue
		}
		dated, byWriteTime := bucketer.BucketsByTime()
		if !dated {
			continue
		}
		cures := ""
		for _, in := range plan.parts {
			if in.kind != kindSource || in.typeName == "" || len(common(out.channels, in.channels)) == 0 {
				continue
			}
			from, stamper := in.clock()
			if from == eventClock {
				continue
			}
			prefix := "sources." + in.name + "."
			cure := eventTimeLines(o.FullKey(prefix), in)
			switch cures += cure; {
			case byWriteTime || warned[in]:
			case from == arrivalClock:
				o.Warnf(prefix+"interceptors."+stamper+".type", "sink %s files events by when they are read, %s To use the time in each event, set:%s", out.name, backlogRisk, cure)
			default:
				o.Warnf(prefix+"type", "nothing gives these events a time, so sink %s files them all under _undated. To use the time in each event, set:%s", out.name, cure)
			}
			warned[in] = warned[in] || !byWriteTime
		}
		if byWriteTime {
			if cures != "" {
				cures = " and set:" + cures
			}
			o.Warnf("sinks."+out.name+".hdfs.useLocalTimeStamp", "events are filed by when they are written, %s To use the time in each event, remove this key%s", backlogRisk, cures)
		}
	}
}

const backlogRisk = "so a backlog or a late event lands in the wrong bucket."

// clock follows a source's events through its interceptors. With arrivalClock it names the one that sets it.
func (p *part) clock() (from clock, stamper string) {
	if !slices.Contains(timelessSources, strings.ToLower(p.typeName)) {
		from = eventClock
	}
	for _, step := range p.chain {
		switch header := step.values["headerName"]; {
		case step.typeName != "timestamp":
			if step.maySetTime() {
				from = eventClock
			}
		case header != "" && header != event.TimeHeader:
		case from == noClock || !strings.EqualFold(step.values["preserveExisting"], "true"):
			from, stamper = arrivalClock, strings.TrimPrefix(step.name, p.name+".")
		}
	}
	return from, stamper
}

func (p *part) maySetTime() bool {
	for key, value := range p.values {
		if key == "headers."+event.TimeHeader || value == event.TimeHeader && (key == "key" || strings.HasSuffix(key, ".name")) {
			return true
		}
	}
	return p.typeName == "event_time" || p.typeName == "wasm" || p.typeName == ""
}

// eventTimeLines puts event_time last in a source's chain, where it has the last word.
func eventTimeLines(prefix string, source *part) string {
	names, name := conf.SplitList(source.values["interceptors"]), "when"
	if i := slices.IndexFunc(names, func(n string) bool { return n[0] == '#' }); i >= 0 {
		names = names[:i]
	}
	for slices.Contains(names, name) {
		name += "2"
	}
	key := "\n    " + prefix + "interceptors"
	return key + " = " + strings.Join(append(names, name), " ") +
		key + "." + name + ".type = event_time" +
		"\n    # the JSON field that holds the time (for other text, set regex and format instead)" +
		key + "." + name + ".field = ts"
}
