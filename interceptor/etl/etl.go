// Package etl is the interceptor that lets only well-formed JSON through.
package etl

import (
	"bytes"

	"millrace/conf"
	"millrace/event"
	"millrace/event/jsonedit"
	"millrace/interceptor"
	"millrace/interceptor/internal/fieldname"
)

func init() {
	interceptor.Types.Register(interceptor.Spec{
		Type:    "etl",
		Summary: "Rejects a body that is not one valid JSON value, or lacks a required field. A blank line is filtered out.",
		New:     configure,
	})
}

type filter struct {
	objectsOnly bool
	required    []event.Path
}

func configure(o *conf.Options) interceptor.Interceptor {
	f := filter{objectsOnly: o.Choice("accept", "Whether a body must be a JSON object, or may be any JSON value.", "object", "any") == "object"}
	for _, path := range o.List("require", "gjson paths that must be present and not null.") {
		f.required = append(f.required, fieldname.Path(o, "require", path))
	}
	return interceptor.Func(f.check)
}

func (f filter) check(b *event.Batch, e *event.Event) {
	err, body := b.CheckJSON(e), bytes.TrimSpace(b.Body(e))
	switch {
	case len(body) == 0:
		b.Drop(e)
	case err != nil:
		jsonedit.Reject(b, e, err)
	case f.objectsOnly && body[0] != '{':
		b.Reject(e, "not_an_object", "valid JSON but not an object; accept = any lets it through")
	default:
		for _, path := range f.required {
			if event.IsNull(b.Field(e, path)) {
				b.Reject(e, "missing_field", path.String())
				return
			}
		}
	}
}
