package agent

import (
	"context"
	"slices"

	"millrace/component"
	"millrace/sink/store"
)

// Locations returns the different roots that the plan's sinks write files under.
func (plan *Plan) Locations() (roots []store.Location) {
	for _, p := range plan.parts {
		if writer, ok := ability[interface{ Location() store.Location }](p); ok {
			at := writer.Location()
			if !slices.ContainsFunc(roots, func(other store.Location) bool { return other.Endpoint == at.Endpoint && other.Path == at.Path }) {
				roots = append(roots, at)
			}
		}
	}
	return roots
}

// Retire strikes off a writer upstream of the plan's sources, and reports whether one of them knew it.
func (plan *Plan) Retire(ctx context.Context, name string) (found bool, err error) {
	for _, p := range plan.parts {
		if upstream, ok := ability[component.Retirer](p); ok && !found && err == nil {
			found, err = upstream.Retire(ctx, name)
		}
	}
	return found, err
}
