package agent

import (
	"slices"

	"millrace/conf"
	"millrace/sink"
	"millrace/source"
)

// adapt changes channels where the configured ones would break exactly-once delivery, and says so.
func (plan *Plan) adapt(o *conf.Options) {
	plan.bypassLocalChannels(o)
	for _, f := range wire(plan.parts) {
		if s := f.newShipping(); s != nil && len(f.inputs) > 1 {
			o.Errorf(s.part.key("type"), "its offsets cannot be committed together with the positions of the other inputs of flow %s; "+
				"give it a channel and a sink of its own, or set %s = at-least-once", f.name, o.FullKey(s.part.key("delivery")))
		}
		f.checkSnapshots(o)
		transactional := slices.DeleteFunc(slices.Clone(f.outputs), func(out *output) bool {
			_, is := out.sink.(sink.Transactional)
			return !is
		})
		for _, out := range transactional {
			if len(transactional) > 1 {
				o.Notef(out.part.key("type"), "gets a file channel of its own, %s, because one checkpoint cannot cover several transactions", out.part.spoolName())
				plan.parts = append(plan.parts, builtinChannel(out.part.spoolName(), "file"))
				out.part.spooled = true
			}
		}
	}
}

// bypassLocalChannels turns a channel on the local disk into one in memory, if what fills it is kept by a broker anyway.
func (plan *Plan) bypassLocalChannels(o *conf.Options) {
	for i, c := range plan.parts {
		if !c.isLocalChannel() {
			continue
		}
		shared := slices.ContainsFunc(plan.parts, func(p *part) bool {
			s, ok := p.source.(source.Shared)
			return ok && s.ExactlyOnce() && slices.Contains(p.channels, c.name)
		})
		if shared && plan.attached(c, kindSink) {
			o.Notef(c.key("type"), "acts as a memory channel: the broker is the durable log, and events on this host's disk could be lost with it")
			plan.parts[i] = builtinChannel(c.name, "memory")
		}
	}
}

func builtinChannel(name, typeName string) *part {
	return buildPart(kindChannel, name, conf.FromValues("", map[string]string{"c.type": typeName}).Under("c"))
}
