// Package stamp is what the interceptors that set one header have in common.
package stamp

import (
	"slices"

	"millrace/conf"
	"millrace/event"
)

// Header is a header to set, and whether to leave it alone where an event has it.
type Header struct {
	Name     string
	Preserve bool
}

// Configure declares the key for the header's name, and preserveExisting. The given Header holds their defaults.
func Configure(o *conf.Options, nameKey string, fallback Header) Header {
	return Header{
		Name:     o.String(nameKey, fallback.Name, "The header to set."),
		Preserve: o.Bool("preserveExisting", fallback.Preserve, "Leaves the header alone where an event has it."),
	}
}

// Keeps reports whether e has the header and is to keep it.
func (h Header) Keeps(b *event.Batch, e *event.Event) bool {
	if !h.Preserve || h.Name == event.TimeHeader && e.Time != event.NoTime {
		return h.Preserve
	}
	_, has := b.Header(e, h.Name)
	return has
}

// SetAll gives the batch's events one value. Where it can it stores the value once, since that may be a whole schema.
func (h Header) SetAll(b *event.Batch, value string) {
	shared := h.Name != event.TimeHeader && !slices.ContainsFunc(b.Events, func(e event.Event) bool { return h.Keeps(b, &e) })
	if shared {
		b.SetShared(h.Name, value)
	}
	for i := range b.Events {
		e := &b.Events[i]
		if shared {
			if seen, has := b.Header(e, h.Name); has && string(seen) == value {
				continue
			}
		}
		if !h.Keeps(b, e) {
			b.SetHeader(e, h.Name, []byte(value))
		}
	}
}
