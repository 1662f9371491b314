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
		halves := []any{p.interceptor}
		if p.kind != kindChannel || plan.attached(p, kindSource) {
			halves = append(halves, p.sink)
		}
		if p.kind != kindChannel || plan.attached(p, kindSink) {
			halves = append(halves, p.source)
		}
		for _, half := range halves {
			if prober, ok := half.(component.Prober); ok {
				facts, err := prober.Probe(ctx)
				use(Finding{p.String(), facts, err})
			}
		}
	}
}
