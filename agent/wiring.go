package agent

import (
	"cmp"
	"slices"
	"strings"

	"millrace/channel"
)

// wire divides parts into flows: the groups that memory channels join.
func wire(parts []*part) (flows []*flow) {
	into, outOf := map[string]*route{}, map[string]*route{}
	var loose []*output
	for _, p := range parts {
		if p.kind == kindChannel {
			outOf[p.name] = &route{name: p.name, channel: p}
			if into[p.name] = outOf[p.name]; p.sink != nil {
				into[p.name] = &route{name: p.name, outputs: []*output{{part: p, sink: p.sink, space: p.id}}}
				outOf[p.name].channel, loose = nil, append(loose, into[p.name].outputs...)
			}
		}
	}
	// behindSpool returns the output that leads to out: out itself, or its spool.
	behindSpool := func(out *output) []*output {
		if !out.part.spooled {
			return []*output{out}
		}
		outOf[out.part.spoolName()].outputs = []*output{out}
		return into[out.part.spoolName()].outputs
	}
	for _, p := range parts {
		if p.kind == kindChannel && p.sink != nil {
			into[p.name].outputs = behindSpool(into[p.name].outputs[0])
		} else if p.kind == kindSink {
			out := &output{part: p, sink: p.sink, space: p.id}
			if loose = append(loose, out); !p.retired {
				outOf[p.channels[0]].outputs = append(outOf[p.channels[0]].outputs, behindSpool(out)...)
			}
		}
	}

	for _, p := range parts {
		if p.rejects == nil {
			continue
		}
		store := &output{part: p, sink: p.rejects, space: rejectsSpace(p.id), keepsRejects: true}
		in := &input{part: p, rejects: cmp.Or(into[p.rejectChannel], &route{outputs: []*output{store}})}
		for _, name := range p.channels {
			in.routes = append(in.routes, into[name])
		}
		if p.kind == kindChannel && !p.retired && len(outOf[p.name].outputs) > 0 {
			in.routes = []*route{outOf[p.name]}
		}
		f := &flow{outputs: []*output{store}}
		if len(in.routes) > 0 {
			f.inputs = []*input{in}
			for _, r := range append(slices.Clip(in.routes), in.rejects) {
				f.outputs = append(f.outputs, r.outputs...)
			}
		}
		flows = merge(flows, f)
	}
	for _, out := range loose { // an output with no input still has stored work to finish
		flows = merge(flows, &flow{outputs: []*output{out}})
	}
	for _, f := range flows {
		f.describe()
	}
	return flows
}

// merge adds f to flows, as one with those that share an output with it.
func merge(flows []*flow, f *flow) []*flow {
	joined := &flow{}
	absorb := func(other *flow) {
		joined.inputs = append(joined.inputs, other.inputs...)
		for _, out := range other.outputs {
			if !slices.Contains(joined.outputs, out) {
				joined.outputs = append(joined.outputs, out)
			}
		}
	}
	flows = slices.DeleteFunc(flows, func(other *flow) bool {
		shares := slices.ContainsFunc(other.outputs, func(out *output) bool { return slices.Contains(f.outputs, out) })
		if shares {
			absorb(other)
		}
		return shares
	})
	absorb(f)
	return append(flows, joined)
}

// describe works out the flow's parts, name and buffer.
func (f *flow) describe() {
	add := func(p *part) {
		if !slices.Contains(f.parts, p) {
			f.parts = append(f.parts, p)
		}
	}
	var from, to []string
	for _, in := range f.inputs {
		add(in.part)
		from = append(from, in.part.name)
	}
	f.buffer = channel.DefaultBuffer
	for _, in := range f.inputs {
		for _, r := range append(slices.Clip(in.routes), in.rejects) {
			if r.channel != nil {
				add(r.channel)
				f.buffer = min(f.buffer, cmp.Or(r.channel.channel.Buffer, f.buffer))
			}
		}
	}
	for _, out := range f.outputs {
		if add(out.part); !out.keepsRejects {
			to = append(to, out.part.name)
		}
	}
	if f.name = strings.Join(from, ",") + ">" + strings.Join(to, ","); f.name == ">" {
		f.name = f.parts[0].name + ">"
	}
}

// sameAs reports whether g joins the same running parts as f.
func (f *flow) sameAs(g *flow) bool { return f.name == g.name && slices.Equal(f.parts, g.parts) }
