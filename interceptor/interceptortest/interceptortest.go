// Package interceptortest runs a registered interceptor in a Go test, without an agent.
package interceptortest

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"millrace/component"
	"millrace/component/componenttest"
	"millrace/conf"
	"millrace/event"
	"millrace/interceptor"
)

// Step is an open interceptor. It is closed when the test ends.
type Step struct {
	interceptor.Interceptor
	Counters componenttest.Counters

	t testing.TB
}

// Open builds and opens an interceptor from lines such as "field = ts". Its error is an error
// or warning about the keys, or that of Open.
func Open(t testing.TB, typeName string, keys ...string) (*Step, error) {
	t.Helper()
	spec, found := interceptor.Types.Find(typeName)
	if !found {
		t.Fatalf("no interceptor %q is registered; import its package", typeName)
	}
	file := conf.Parse("keys", strings.Join(append([]string{"#"}, keys...), "\ni."))
	s := &Step{spec.New(file.Under("i")), componenttest.Counters{}, t}
	if file.WarnUnused("i"); len(file.Problems.AtLeast(conf.Warning)) > 0 {
		return nil, file.Problems
	}
	if c, ok := s.Interceptor.(component.Component); ok {
		env := componenttest.Env(t)
		env.Counter = s.Counters.Get
		if err := c.Open(env); err != nil {
			return nil, err
		}
		t.Cleanup(func() {
			if err := c.Close(); err != nil {
				t.Errorf("close: %v", err)
			}
		})
	}
	if runner, ok := s.Interceptor.(component.Runner); ok {
		var running sync.WaitGroup
		running.Go(func() { runner.Run(t.Context()) })
		t.Cleanup(running.Wait)
	}
	return s, nil
}

// New is Open for keys that must be right.
func New(t testing.TB, typeName string, keys ...string) *Step {
	t.Helper()
	s, err := Open(t, typeName, keys...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// Refused fails the test unless Open fails with an error that contains want.
func Refused(t testing.TB, want, typeName string, keys ...string) {
	t.Helper()
	if _, err := Open(t, typeName, keys...); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%q: got %v, want an error with %q", keys, err, want)
	}
}

// Try passes bodies through as one batch, and returns what became of each: its body followed by
// " NAME=VALUE" for each header in order of name, or "filtered", or "rejected REASON: DETAIL".
func (s *Step) Try(bodies ...string) ([]string, error) {
	var b event.Batch
	results := make([]string, len(bodies))
	for i, body := range bodies {
		b.Append([]byte(body), int64(i))
		results[i] = "filtered"
	}
	if err := s.Intercept(s.t.Context(), &b); err != nil {
		return nil, err
	}
	b.Compact()
	for i := range b.Events {
		e := &b.Events[i]
		headers := b.HeaderMap(e)
		results[e.Offset] = string(b.Body(e))
		for _, name := range slices.Sorted(maps.Keys(headers)) {
			results[e.Offset] += " " + name + "=" + headers[name]
		}
	}
	for _, r := range b.Rejects {
		results[r.Event.Offset] = "rejected " + r.Reason + ": " + r.Detail
	}
	return results, nil
}

// Check passes one batch through. Its arguments are pairs: a body, and what Try should give for it.
// For a reject, the beginning is enough.
func (s *Step) Check(pairs ...string) {
	s.t.Helper()
	var bodies []string
	for pair := range slices.Chunk(pairs, 2) {
		bodies = append(bodies, pair[0])
	}
	results, err := s.Try(bodies...)
	if err != nil {
		s.t.Error(err)
	}
	for i, got := range results {
		if want := pairs[2*i+1]; got != want && (!strings.HasPrefix(want, "rejected ") || !strings.HasPrefix(got, want)) {
			s.t.Errorf("%.200s\n got %.400s\nwant %.400s", bodies[i], got, want)
		}
	}
}
