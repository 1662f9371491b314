package wasm

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"millrace/event"
	"millrace/interceptor/wasm/internal/abi"
)

const (
	pageSize  = 64 << 10
	maxOutput = 4 << 10 // of what a plug-in prints in one call
	// Starting a language's runtime is slower than a call, and a tight timeout is not meant for it.
	leastStartTime = 10 * time.Second
)

type limits struct {
	memory  int64
	timeout time.Duration
}

// module is a compiled plug-in. The collector frees one that is never closed.
type module struct {
	limits
	config   []byte
	runtime  wazero.Runtime
	compiled wazero.CompiledModule
}

func compile(ctx context.Context, binary, config []byte, l limits) (_ *module, err error) {
	if binary, err = meter(binary); err != nil {
		return nil, err
	}
	m := &module{limits: l, config: config}
	m.runtime = wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfig().WithMemoryLimitPages(uint32(l.memory/pageSize)))
	if _, err = wasi_snapshot_preview1.Instantiate(ctx, m.runtime); err == nil {
		m.compiled, err = m.runtime.CompileModule(ctx, binary)
	}
	if err == nil {
		err = checkExports(m.compiled)
	} else if strings.Contains(err.Error(), "over limit") {
		err = fmt.Errorf("%w; raise maxMemory", err)
	}
	if err != nil {
		return nil, errors.Join(err, m.runtime.Close(ctx))
	}
	return m, nil
}

func checkExports(compiled wazero.CompiledModule) error {
	exported := compiled.ExportedFunctions()
	for name := range exported {
		if exported[abi.Batch] == nil && strings.HasPrefix(name, abi.Prefix) && !strings.HasPrefix(name, abi.Prefix+"1_") {
			return fmt.Errorf("it exports %.60q, and this agent speaks version 1 of the ABI; build it for that version, or upgrade the agent", name)
		}
	}
	if exported["_start"] != nil {
		return errors.New("it is a program, not a library; build it with -buildmode=c-shared")
	}
	for _, name := range []string{abi.Buffer, abi.Start, abi.Batch} {
		result := api.ValueTypeI64
		if name == abi.Buffer {
			result = api.ValueTypeI32
		}
		if f := exported[name]; f == nil || !slices.Equal(f.ParamTypes(), []api.ValueType{api.ValueTypeI32}) || !slices.Equal(f.ResultTypes(), []api.ValueType{result}) {
			return fmt.Errorf("it must export %s(i32) %s, as the guest package does", name, api.ValueTypeName(result))
		}
	}
	if compiled.ExportedMemories()["memory"] == nil {
		return errors.New("it must export its memory")
	}
	return nil
}

// instance is one running copy of a module. After an error it can only be closed.
type instance struct {
	limits
	api.Module
	buffer, batch api.Function
	fields        []event.Path
	printed       output
	input         uint32 // where the last call's input lies
}

// instantiate gives the plug-in clocks and random numbers, and no file, socket, argument or variable.
func (m *module) instantiate(ctx context.Context) (_ *instance, err error) {
	in := &instance{limits: m.limits}
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions().WithStdout(&in.printed).WithStderr(&in.printed).
		WithSysWalltime().WithSysNanotime().WithRandSource(rand.Reader)
	if in.Module, err = m.runtime.InstantiateModule(ctx, m.compiled, config); err != nil {
		return nil, err
	}
	in.buffer, in.batch = in.ExportedFunction(abi.Buffer), in.ExportedFunction(abi.Batch)
	if err := in.within(ctx, max(m.timeout, leastStartTime), func() error { return in.start(ctx, m.config) }); err != nil {
		return nil, errors.Join(fmt.Errorf("it did not start: %w", err), in.Close(ctx))
	}
	return in, nil
}

func (in *instance) start(ctx context.Context, config []byte) error {
	for _, name := range []string{startExport, "_initialize"} {
		if f := in.ExportedFunction(name); f != nil {
			if _, err := f.Call(ctx); err != nil {
				return in.explain(err)
			}
		}
	}
	reply, err := in.exchange(ctx, in.ExportedFunction(abi.Start), config)
	if err != nil {
		return err
	}
	r := abi.Reader{Rest: reply}
	if refusal := r.Bytes(); len(refusal) > 0 {
		return fmt.Errorf("%.1000s", refusal)
	}
	for len(r.Rest) > 0 {
		in.fields = append(in.fields, event.NewPath(string(r.Bytes())))
	}
	if r.Short {
		return errBadReply
	}
	return nil
}

var (
	errTimeout  = errors.New("it ran past its timeout")
	errBadReply = errors.New("its reply does not follow the ABI")
)

// within stops the plug-in if work takes too long or ctx ends.
func (in *instance) within(ctx context.Context, timeout time.Duration, work func() error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	stop := in.ExportedGlobal(stopExport).(api.MutableGlobal)
	disarm := context.AfterFunc(ctx, func() { stop.Set(1) })
	if err := work(); disarm() {
		return err
	}
	return fmt.Errorf("%w of %v", errTimeout, timeout)
}

// exchange calls f on input. The reply lies in the plug-in's memory, and is valid until the next call.
func (in *instance) exchange(ctx context.Context, f api.Function, input []byte) ([]byte, error) {
	in.input = 0
	results, err := in.buffer.Call(ctx, uint64(len(input)))
	if err != nil {
		return nil, in.explain(err)
	}
	if in.input = uint32(results[0]); !in.Memory().Write(in.input, input) {
		return nil, errBadReply
	}
	if results, err = f.Call(ctx, uint64(len(input))); err != nil {
		return nil, in.explain(err)
	}
	reply, ok := in.Memory().Read(uint32(results[0]>>32), uint32(results[0]))
	if !ok {
		return nil, errBadReply
	}
	return reply, nil
}

// explain adds to a trap the plug-in's last words, which usually say more.
func (in *instance) explain(trap error) error {
	summary, _, _ := strings.Cut(trap.Error(), "\n")
	words, _, _ := bytes.Cut(bytes.TrimSpace(in.printed), []byte("\n\n"))
	switch {
	case bytes.Contains(words, []byte("out of memory")):
		return fmt.Errorf("it ran out of memory; maxMemory is %s", humanize.IBytes(uint64(in.memory)))
	case len(words) > 0:
		return fmt.Errorf("%s, after it printed %.300q", summary, words)
	}
	return errors.New(summary)
}

// output keeps the beginning of what is written to it.
type output []byte

func (o *output) Write(data []byte) (int, error) {
	*o = append(*o, data[:min(len(data), maxOutput-len(*o))]...)
	return len(data), nil
}
