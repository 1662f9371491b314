package agent

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"millrace/conf"
)

// group is a sink group. Sinks on one channel take batches in turn anyway, and
// stand in for one another; a group only changes the order in which they are asked.
type group struct {
	values     map[string]string
	failover   []string // sinks, the preferred one first
	random     bool
	maxPenalty time.Duration
}

func (g *group) sameAs(other *group) bool {
	return g == other || g != nil && other != nil && maps.Equal(g.values, other.values)
}

func (plan *Plan) configureGroup(o *conf.Options) {
	names := o.RequiredList("sinks", "The group's sinks, which drain one channel.")
	kind := conf.Typed(o, conf.Option{Key: "processor.type", Type: "load_balance, failover", Default: "load_balance",
		Meaning: "Whether the sinks share the events, or the best one that works takes them all."}, func(text string) (string, error) {
		text = strings.NewReplacer("org.apache.flume.sink.", "", "SinkProcessor", "", "LoadBalancing", "load_balance").Replace(text)
		return conf.OneOf(text, "load_balance", "failover", "default")
	})
	g := &group{values: o.Values()}
	priorities := map[string]int{}
	for _, pair := range o.Map("processor.priority", "For failover: the priority of sink NAME. The highest wins; sinks with none come last, as listed.") {
		priority, err := strconv.Atoi(pair.Value)
		if priorities[pair.Name] = priority; err != nil || !slices.Contains(names, pair.Name) {
			o.Errorf("processor.priority."+pair.Name, "expected one of the group's sinks in the key, and a whole number as the value")
		}
	}
	afterFailover := o.Duration("processor.maxpenalty", "30000", time.Millisecond, "For failover: the longest that a failed sink rests before it is tried again.")
	g.random = o.Choice("processor.selector", "For load_balance: how the next sink is picked.", "round_robin", "random") == "random"
	g.maxPenalty = o.Duration("processor.selector.maxTimeOut", "30000", time.Millisecond, "For load_balance: the longest that a failed sink rests.")
	o.Ignored("A failed sink always rests before it is tried again.", "processor.backoff")

	if kind == "failover" {
		for i, name := range names {
			if _, set := priorities[name]; !set {
				priorities[name] = -1 - i
			}
		}
		g.failover, g.maxPenalty = slices.Clone(names), afterFailover
		slices.SortStableFunc(g.failover, func(a, b string) int { return cmp.Compare(priorities[b], priorities[a]) })
	}
	for _, name := range names {
		switch p, first := plan.find(kindSink, name), plan.find(kindSink, names[0]); {
		case p == nil:
			o.Errorf("sinks", "there is no sink %q; add it to the agent's sinks", name)
		case p.group != nil:
			o.Errorf("sinks", "sink %s is in another group too; keep it in one", name)
		case first != nil && kind == "failover" && !slices.Equal(p.channels, first.channels):
			o.Errorf("sinks", "sinks %s and %s drain different channels, so one cannot stand in for the other; give them the same channel", first.name, name)
		default:
			p.group = g
		}
	}
}
