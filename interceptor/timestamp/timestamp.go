// Package timestamp is the interceptor that gives each event the time at which it is read.
package timestamp

import (
	"context"
	"strconv"
	"time"

	"millrace/conf"
	"millrace/event"
	"millrace/interceptor"
	"millrace/interceptor/internal/stamp"
)

func init() {
	interceptor.Types.Register(interceptor.Spec{
		Type:    "timestamp",
		Aliases: []string{"org.apache.flume.interceptor.TimestampInterceptor$Builder"},
		Summary: "Sets a header to the present, in milliseconds. To file events by their own time, use `event_time`.",
		New:     configure,
	})
}

type clock struct{ header stamp.Header }

func configure(o *conf.Options) interceptor.Interceptor {
	return clock{stamp.Configure(o, "headerName", stamp.Header{Name: event.TimeHeader})}
}

func (c clock) Intercept(_ context.Context, b *event.Batch) error {
	c.header.SetAll(b, strconv.FormatInt(time.Now().UnixMilli(), 10))
	return nil
}
