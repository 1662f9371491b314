// Package logger is the sink that shows events in the agent's log.
package logger

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"millrace/conf"
	"millrace/event"
	"millrace/sink"
	"millrace/sink/direct"
)

func init() {
	sink.Types.Register(sink.Spec{
		Type:    "logger",
		Aliases: []string{"org.apache.flume.sink.LoggerSink"},
		Summary: "Logs each event's headers and the start of its body, for trying out a flow.",
		New: func(o *conf.Options) sink.Sink {
			return &logger{maxBytes: o.Count("maxBytesToLog", 16, "How much of a body is shown, in hex and as text.")}
		},
	})
}

type logger struct {
	direct.Sink
	maxBytes int64
	line     []byte
	headers  []header
}

type header struct {
	name  string
	value []byte
}

func (l *logger) Write(ctx context.Context, b *event.Batch) error {
	for i := range b.Events {
		l.line = l.describe(l.line[:0], b, &b.Events[i])
		l.Env.Log.Info(string(l.line))
	}
	return ctx.Err()
}

// describe appends Flume's form: Event: { headers:{k=v} body: 68 69    hi }
func (l *logger) describe(out []byte, b *event.Batch, e *event.Event) []byte {
	l.headers = l.headers[:0]
	for name, value := range b.Headers(e) {
		l.headers = append(l.headers, header{name, value})
	}
	if e.Time != event.NoTime {
		l.headers = append(l.headers, header{event.TimeHeader, strconv.AppendInt(nil, e.Time, 10)})
	}
	slices.SortFunc(l.headers, func(a, b header) int { return strings.Compare(a.name, b.name) })
	out = append(out, "Event: { headers:{"...)
	for i, h := range l.headers {
		if i > 0 {
			out = append(out, ", "...)
		}
		out = append(append(append(out, h.name...), '='), h.value...)
	}
	out = append(out, "} body:"...)
	if body := b.Body(e); len(body) > 0 {
		out = appendDump(out, body[:min(int64(len(body)), l.maxBytes)])
	}
	return append(out, " }"...)
}

func appendDump(out, data []byte) []byte {
	const hex, columns = "0123456789ABCDEF", 16
	for _, c := range data {
		out = append(out, ' ', hex[c>>4], hex[c&15])
	}
	for range columns - len(data) {
		out = append(out, "   "...)
	}
	out = append(out, ' ')
	for _, c := range data {
		if c < ' ' || c > '~' {
			c = '.'
		}
		out = append(out, c)
	}
	return out
}
