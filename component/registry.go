package component

import (
	"slices"
	"strings"

	"millrace/conf"
)

// Spec describes one type of component.
type Spec[T any] struct {
	Type    string   // what the `type` key says, in any case
	Aliases []string // such as Flume's class name
	Summary string
	// New declares the options and builds the component from them.
	New func(*conf.Options) T
}

// Registry holds the types of one kind of component. Fill it from init functions.
type Registry[T any] struct {
	specs []Spec[T]
}

// Register adds a type. It panics if one of its names is taken.
func (r *Registry[T]) Register(spec Spec[T]) {
	for _, name := range append([]string{spec.Type}, spec.Aliases...) {
		if _, taken := r.Find(name); taken {
			panic("component type registered twice: " + name)
		}
	}
	r.specs = append(r.specs, spec)
	slices.SortFunc(r.specs, func(a, b Spec[T]) int { return strings.Compare(strings.ToLower(a.Type), strings.ToLower(b.Type)) })
}

// Find returns the type of the given name or alias.
func (r *Registry[T]) Find(name string) (Spec[T], bool) {
	is := func(other string) bool { return strings.EqualFold(name, other) }
	for _, spec := range r.specs {
		if is(spec.Type) || slices.ContainsFunc(spec.Aliases, is) {
			return spec, true
		}
	}
	return Spec[T]{}, false
}

// Specs returns every type, sorted by name.
func (r *Registry[T]) Specs() []Spec[T] { return r.specs }
