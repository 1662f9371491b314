package agent

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"

	"millrace/channel"
	"millrace/component"
	"millrace/conf"
	"millrace/interceptor"
	"millrace/internal/rejects"
	"millrace/sink"
	"millrace/source"
)

// Plan is one agent of a configuration, checked and built but not started. It can be started once.
type Plan struct {
	Name     string
	Config   string // absolute path
	StateDir string // from the stateDir key; may be empty
	// Problems holds the warnings and notes.
	Problems conf.Problems

	file  *conf.File
	parts []*part
}

// Load reads a configuration and builds the named agent, or the only one if name
// is empty. If the file has errors, they are returned as conf.Problems, with its warnings.
func Load(path, name string) (*Plan, error) {
	file, err := conf.Load(path)
	if err != nil {
		return nil, err
	}
	return Build(file, name)
}

// named returns a plan that only says which agent of the file it is.
func named(file *conf.File, name string) (*Plan, error) {
	switch agents := file.Agents(); {
	case len(agents) == 0:
		return nil, fmt.Errorf("%s defines no agent; it needs lines such as a1.sources = r1, a1.channels = c1 and a1.sinks = k1", file.Path)
	case name == "" && len(agents) == 1:
		name = agents[0]
	case name == "":
		return nil, fmt.Errorf("%s defines the agents %q; choose one with -n", file.Path, agents)
	case !slices.Contains(agents, name):
		return nil, fmt.Errorf("%s defines no agent %q, only %q; correct -n", file.Path, name, agents)
	}
	config, err := filepath.Abs(file.Path)
	if err != nil {
		return nil, err
	}
	return &Plan{Name: name, Config: config, file: file}, nil
}

// Build is Load for a file that is already parsed.
func Build(file *conf.File, name string) (*Plan, error) {
	plan, err := named(file, name)
	if err != nil {
		return nil, err
	}
	file.Problems = nil
	o := file.Under(plan.Name)
	plan.configure(o)
	plan.checkWiring(o)
	if len(file.Problems.AtLeast(conf.Error)) == 0 {
		plan.adapt(o)
		plan.checkLoops(o)
	}
	plan.checkClocks(o)
	file.WarnUnused(plan.Name)
	if len(file.Problems.AtLeast(conf.Error)) > 0 {
		return nil, file.Problems.AtLeast(conf.Warning)
	}
	plan.Problems = file.Problems.AtLeast(conf.Note)
	return plan, nil
}

// LogProblems logs the plan's warnings.
func (plan *Plan) LogProblems(log *slog.Logger) {
	for _, p := range plan.Problems.AtLeast(conf.Warning) {
		log.Warn(p.String())
	}
}

func (plan *Plan) configure(o *conf.Options) {
	for _, kind := range []string{kindSource, kindChannel, kindSink} {
		for _, name := range o.List(kind+"s", "The names of the agent's "+kind+"s.") {
			plan.parts = append(plan.parts, buildPart(kind, name, o.Under(kind+"s."+name)))
		}
	}
	for _, name := range o.List("sinkgroups", "The names of its sink groups.") {
		plan.configureGroup(o.Under("sinkgroups." + name))
	}
	for _, name := range o.List("configfilters", "The names of its config filters. With `configfilters.NAME.type = env`, `${NAME['X']}` is the environment variable X.") {
		o.Under("configfilters." + name).Skip() // read, or refused, where a value calls the filter
	}
	plan.StateDir = stateDirKey(o)
}

func stateDirKey(o *conf.Options) string {
	return o.String("stateDir", "", "Where the agent keeps its state. `--state-dir` overrides it.")
}

func buildPart(kind, name string, o *conf.Options) *part {
	p := &part{kind: kind, name: name}
	switch kind {
	case kindSource:
		configureRoutes(p, o)
		for _, step := range o.List("interceptors", "The names of its interceptors, in order.") {
			p.chain = append(p.chain, buildPart(kindInterceptor, name+"."+step, o.Under("interceptors."+step)))
		}
		if p.selector.multiplexing {
			p.chain = append(p.chain, &part{kind: kindInterceptor, name: name + ".selector", typeName: "multiplexing", interceptor: interceptor.Func(p.selector.rejectUnmapped)})
		}
		p.rejects = rejects.New(o)
		p.source = build(p, &source.Types, o)
	case kindInterceptor:
		p.interceptor = build(p, &interceptor.Types, o)
	case kindChannel:
		p.channel = build(p, &channel.Types, o)
		if p.sink, p.source = p.channel.In, p.channel.Out; p.source != nil {
			p.rejects = rejects.New(o)
		}
	case kindSink:
		if p.channels = o.RequiredList("channel", "The channel that it drains. Sinks on one channel share its events."); len(p.channels) > 1 {
			o.Errorf("channel", "a sink drains one channel; add a sink for each")
		}
		p.sink = build(p, &sink.Types, o)
	}
	p.values, p.public = o.Values(), o.PublicValues()
	return p
}

func configureRoutes(p *part, o *conf.Options) {
	p.channels = o.RequiredList("channels", "The channels that it fills.")
	p.selector = configureSelector(o, p.channels)
	p.rejectChannel = o.String("rejects.channel", "", "A channel for rejected events, instead of the reject store. Headers named `reject.*` say why.")
}

// build makes the component that the `type` key names.
func build[T any](p *part, types *component.Registry[T], o *conf.Options) (built T) {
	option := conf.Option{Key: "type", Type: "text", Required: true, Meaning: "The component's type: " + strings.Join(typeNames(types), ", ") + "."}
	spec := conf.Typed(o, option, func(name string) (component.Spec[T], error) {
		spec, found := types.Find(name)
		if !found {
			return spec, errors.New(unknownType(p.kind, name, typeNames(types), o))
		}
		return spec, nil
	})
	if spec.New == nil {
		o.Skip()
		return built
	}
	p.typeName = spec.Type
	defer func() { // on a reload, the agent is running
		if value := recover(); value != nil {
			o.Errorf("type", "the %s panicked while it read its keys: %v", p.kind, value)
		}
	}()
	return spec.New(o)
}

func typeNames[T any](types *component.Registry[T]) (names []string) {
	for _, spec := range types.Specs() {
		names = append(names, spec.Type)
	}
	return names
}

func (plan *Plan) find(kind, name string) *part {
	if i := slices.IndexFunc(plan.parts, func(p *part) bool { return p.kind == kind && p.name == name }); i >= 0 {
		return plan.parts[i]
	}
	return nil
}

func (plan *Plan) names(kind string) (names []string) {
	for _, p := range plan.parts {
		if p.kind == kind {
			names = append(names, p.name)
		}
	}
	return names
}

// attached reports whether a source or sink, as kind says, uses the channel.
func (plan *Plan) attached(channel *part, kind string) bool {
	return slices.ContainsFunc(plan.parts, func(p *part) bool {
		return p.kind == kind && (slices.Contains(p.channels, channel.name) || p.rejectChannel == channel.name)
	})
}

func (plan *Plan) checkWiring(o *conf.Options) {
	channels := plan.names(kindChannel)
	if len(channels) == 0 {
		o.Errorf("channels", "missing; list the agent's channels, such as c1")
	}
	mustExist := func(key, name string) {
		if !slices.Contains(channels, name) {
			o.Errorf(key, "there is no channel %q; add it to %s, or name %s",
				name, o.FullKey("channels"), cmp.Or(conf.Nearest(name, channels), "one that is listed there"))
		}
	}
	for _, p := range plan.parts {
		for _, name := range p.channels {
			mustExist(p.key(map[string]string{kindSource: "channels", kindSink: "channel"}[p.kind]), name)
		}
		if p.rejectChannel != "" {
			mustExist(p.key("rejects.channel"), p.rejectChannel)
		}
	}
	for _, name := range channels {
		p := plan.find(kindChannel, name)
		filled, drained := plan.attached(p, kindSource), plan.attached(p, kindSink)
		if p.channel.CheckUse != nil {
			p.channel.CheckUse(filled, drained)
		}
		switch key := p.key("type"); {
		case p.typeName == "" || drained:
		case !filled:
			o.Warnf(key, "no source or sink uses this channel")
		case p.sink == nil:
			o.Errorf(key, "no sink drains this channel, so its events would be lost; give a sink the line channel = %s", name)
		case p.isLocalChannel():
			o.Warnf(key, "no sink drains this channel, so its sources will wait once it is full")
		}
	}
}
