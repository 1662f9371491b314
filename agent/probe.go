package agent

import (
	"context"

	"millrace/component"
)

// Finding is what a probe of one component found.
type Finding struct {
	Component string // such as "sink k1"
	Facts     []string
	Err       error
}

// Probe tries each component's real dependencies, and passes on what it finds.
func (plan *Plan) Probe(ctx context.Context, use func(Finding)) {
	for _, p := range withChain(plan.parts) {
		if prober, ok := ability[component.Prober](p); ok {
			facts, err := prober.Probe(ctx)
			use(Finding{p.String(), facts, err})
		}
	}
}
