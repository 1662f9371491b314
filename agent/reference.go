package agent

import (
	"slices"

	"millrace/channel"
	"millrace/component"
	"millrace/conf"
	"millrace/interceptor"
	"millrace/internal/rejects"
	"millrace/sink"
	"millrace/source"
)

// Section documents the keys under one prefix.
type Section struct {
	Kind, Type string // Type is empty for the keys that every component of the kind has
	Aliases    []string
	Summary    string
	Options    []conf.Option
}

// Reference returns every option of the agent and of the components that are linked in, from their declarations.
func Reference() []Section {
	agent := Section{Kind: "agent", Options: declaredBy(new(Plan).configure)}
	group := Section{Kind: "sinkgroup", Options: declaredBy(new(Plan).configureGroup)}
	return slices.Concat([]Section{agent}, sections(kindSource, &source.Types), sections(kindInterceptor, &interceptor.Types),
		sections(kindChannel, &channel.Types), sections(kindSink, &sink.Types), []Section{group})
}

func declaredBy(configure func(*conf.Options)) []conf.Option {
	o := conf.Parse("", "").Under("a1")
	configure(o)
	return o.Declared
}

func sections[T any](kind string, types *component.Registry[T]) []Section {
	all := []Section{{Kind: kind, Options: declaredBy(func(o *conf.Options) { buildPart(kind, "", o) })}}
	for _, spec := range types.Specs() {
		all = append(all, Section{kind, spec.Type, spec.Aliases, spec.Summary, declaredBy(func(o *conf.Options) {
			if c, ok := any(spec.New(o)).(channel.Channel); ok && c.Out != nil {
				rejects.New(o)
			}
		})})
	}
	return all
}
