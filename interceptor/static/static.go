// Package static is the interceptor that gives every event one fixed header.
package static

import (
	"context"

	"millrace/conf"
	"millrace/event"
	"millrace/interceptor"
	"millrace/interceptor/internal/stamp"
)

func init() {
	interceptor.Types.Register(interceptor.Spec{
		Type:    "static",
		Aliases: []string{"org.apache.flume.interceptor.StaticInterceptor$Builder"},
		Summary: "Sets a header to a fixed value.",
		New:     configure,
	})
}

type fixed struct {
	header stamp.Header
	value  string
}

func configure(o *conf.Options) interceptor.Interceptor {
	return fixed{stamp.Configure(o, "key", stamp.Header{Name: "key", Preserve: true}), o.String("value", "value", "Its value.")}
}

func (f fixed) Intercept(_ context.Context, b *event.Batch) error {
	f.header.SetAll(b, f.value)
	return nil
}
