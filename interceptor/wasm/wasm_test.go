package wasm

import (
	"context"
	"errors"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"testing"

	"millrace/event"
	"millrace/interceptor/interceptortest"
	"millrace/testbed/rig"
)

func build(t *testing.T, pkg string) (key string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "plugin.wasm")
	if out, err := rig.WasmBuild(pkg, file).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return "module = " + file
}

func TestGoPlugin(t *testing.T) {
	t.Parallel()
	module := build(t, "./testdata/unruly")
	step := interceptortest.New(t, "wasm", module, "config.greeting = hi", "maxMemory = 32MiB", "timeout = 5m")
	private := filepath.Join(t.TempDir(), "private")
	rig.Write(t, private, "x")
	const edit, edited = `{"do":"edit", "with":1.10}`, `{"with":1.10,"said":{"text":"hi 1.10"},"copy":1.10} timestamp=5`

	step.Check(
		edit, edited,
		`{"do":"drop"}`, "filtered",
		`{"do":"refuse"}`, "rejected wasm_error: no, thanks",
		`{"do":"panic"}`, "rejected wasm_error: panic: runtime error: index out of range",
		`{"do":"edit"}`, `rejected cannot_set_field: field "copy"`,
		"not JSON", "not JSON",
		"", "",
		`{"do":"exit"}`, `rejected wasm_trap: module closed with exit_code(3), after it printed "goodbye"`,
		`{"do":"read","with":`+strconv.Quote(private)+`}`, "true 0",
		`{"do":"hog"}`, "rejected wasm_trap: it ran out of memory; maxMemory is 32 MiB",
		edit, edited)
	interceptortest.New(t, "wasm", module, "config.greeting = hi").Check(
		edit, edited, `{"do":"loop"}`, "rejected wasm_timeout: it ran past its timeout of 2s", edit, edited)

	// A leak fails a call, but no event is to blame.
	step.Check(slices.Repeat([]string{`{"do":"leak"}`}, 2*20)...)

	var batches sync.WaitGroup
	for range 3 {
		batches.Go(func() { step.Check(slices.Repeat([]string{edit, edited}, 30_000)...) })
	}
	batches.Wait()

	var b event.Batch
	b.SetShared("file", " a.log")
	e := b.Append([]byte(`{"do":"headers"}`), 0)
	e.Time = 12
	rig.Must(t, step.Intercept(t.Context(), &b))
	if _, has := b.Header(e, "file"); has || string(b.Body(e)) != "12 a.log" {
		t.Errorf("got %q, %v", b.Body(e), b.HeaderMap(e))
	}

	// A stop is not the event's fault.
	ctx, cancel := context.WithCancel(t.Context())
	b.Append([]byte(`{"do":"sleep"}`), 0)
	go func() { runtime.GC(); cancel() }()
	if err := step.Intercept(ctx, &b); !errors.Is(err, context.Canceled) || len(b.Rejects) > 0 {
		t.Errorf("got %v, %v", err, b.Rejects)
	}

	interceptortest.Refused(t, "be polite\nit has no use for config.greting", "wasm", module, "config.greeting = rude", "config.greting = hi")
	interceptortest.Refused(t, "raise maxMemory", "wasm", module, "maxMemory = 64KiB")
}

func TestMaskCards(t *testing.T) {
	t.Parallel()
	interceptortest.New(t, "wasm", build(t, "./maskcards"), "config.field = pay.note").Check(
		`{"pay":{"note":"卡 4111 1111 1111 1111, 378282246310005"},"n":1.0}`, `{"pay":{"note":"卡 **** **** **** 1111, ***********0005"},"n":1.0}`,
		`{"pay":{"note":"try 2 4111-1111-1111-1111 4 times"}}`, `{"pay":{"note":"try 2 ****-****-****-1111 4 times"}}`,
		`{"pay":{"note":"order 4111111111111112"}}`, `{"pay":{"note":"order 4111111111111112"}}`)
}
