// Package null is the sink that discards events.
package null

import (
	"context"

	"millrace/conf"
	"millrace/event"
	"millrace/sink"
	"millrace/sink/direct"
)

func init() {
	sink.Types.Register(sink.Spec{
		Type:    "null",
		Aliases: []string{"org.apache.flume.sink.NullSink"},
		Summary: "Discards events, and counts them as delivered.",
		New: func(o *conf.Options) sink.Sink {
			o.Ignored("Whole batches are discarded, and the metrics count their events.", "batchSize", "logEveryNEvents")
			return new(discarder)
		},
	})
}

type discarder struct{ direct.Sink }

func (*discarder) Write(context.Context, *event.Batch) error { return nil }
