// Package jsonheaders is the interceptor that copies JSON fields to headers.
package jsonheaders

import (
	"millrace/conf"
	"millrace/event"
	"millrace/interceptor"
	"millrace/interceptor/internal/fieldname"
)

func init() {
	interceptor.Types.Register(interceptor.Spec{
		Type:    "json_headers",
		Summary: "Copies fields of a JSON body to headers, for use in a path as `%{NAME}`.",
		New:     configure,
	})
}

func configure(o *conf.Options) interceptor.Interceptor {
	headers := o.Map("headers", "The gjson path of the field for header NAME. A missing or null field sets nothing.")
	if len(headers) == 0 {
		o.Errorf("headers.NAME", "missing; add a line for each header, such as headers.tableName = table")
	}
	paths := make([]event.Path, len(headers))
	for i, h := range headers {
		paths[i] = fieldname.Path(o, "headers."+h.Name, h.Value)
		if h.Name == event.TimeHeader {
			o.Warnf("headers."+h.Name, "the field is taken as milliseconds, unchecked; the event_time interceptor knows other units and refuses wrong times")
		}
	}
	return interceptor.Func(func(b *event.Batch, e *event.Event) {
		for i, h := range headers {
			if value := b.Field(e, paths[i]); !event.IsNull(value) {
				b.SetHeader(e, h.Name, event.Text(value))
			}
		}
	})
}
