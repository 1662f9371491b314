// Package sinktest builds sinks and batches for tests.
package sinktest

import (
	"errors"
	"io"
	"log/slog"
	"strings"
	"testing"

	"millrace/component"
	"millrace/conf"
	"millrace/event"
	"millrace/sink"
)

// Build configures a sink from keys such as "port = 1", and returns what `check` would say.
func Build(typeName string, keys ...string) (sink.Sink, conf.Problems) {
	file := conf.Parse("test.conf", "a1."+strings.Join(keys, "\na1."))
	spec, _ := sink.Types.Find(typeName)
	return spec.New(file.Under("a1")), file.Problems
}

// Open opens a sink for the length of the test.
func Open(t *testing.T, log io.Writer, typeName string, keys ...string) sink.Sink {
	t.Helper()
	s, problems := Build(typeName, keys...)
	if err := s.Open(component.Env{Log: slog.New(slog.NewTextHandler(log, nil))}); err != nil || len(problems.AtLeast(conf.Warning)) > 0 {
		t.Fatal(err, problems)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// Batch returns a batch with the given bodies.
func Batch(bodies ...string) *event.Batch {
	b := new(event.Batch)
	for _, body := range bodies {
		b.Append([]byte(body), 0)
	}
	return b
}

// Write calls s.Write as the agent does: again for as long as it is unfinished.
func Write(t *testing.T, s sink.Sink, b *event.Batch) error {
	for {
		if err := s.Write(t.Context(), b); !errors.Is(err, sink.ErrUnfinished) {
			return err
		}
		b.Rejects = nil
	}
}
