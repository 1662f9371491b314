// Package wasm is the interceptor that runs a WebAssembly plug-in in a sandbox.
// The guest package is for writing one in Go.
package wasm

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"millrace/component"
	"millrace/conf"
	"millrace/event"
	"millrace/interceptor"
	"millrace/interceptor/wasm/internal/abi"
)

func init() {
	interceptor.Types.Register(interceptor.Spec{
		Type:    "wasm",
		Summary: "Runs a WebAssembly plug-in, with no access to files or the network. A reload takes up a replaced file.",
		New:     configure,
	})
}

// Copies run side by side, one for each core up to this many.
const maxCopies = 4

type plugin struct {
	module  *module
	sum     [sha256.Size]byte
	workers chan *worker
	log     *slog.Logger
}

// configure starts the plug-in once. That has no effect outside the sandbox, and
// lets `check` or a reload refuse a bad file while the good one still runs.
func configure(o *conf.Options) interceptor.Interceptor {
	path := o.Required("module", "The `.wasm` file.")
	var config []byte
	for _, pair := range o.Map("config", "A setting that is passed to the plug-in.") {
		config = abi.AppendBytes(abi.AppendBytes(config, pair.Name), pair.Value)
	}
	l := limits{
		memory:  o.Size("maxMemory", "64MiB", "The most memory for one copy of the plug-in. There is a copy for each core, up to four."),
		timeout: o.Duration("timeout", "2s", time.Second, "An event on which the plug-in spends longer is rejected."),
	}
	p := &plugin{workers: make(chan *worker, min(runtime.GOMAXPROCS(0), maxCopies))}
	switch {
	case l.memory < pageSize || l.memory > 2<<30:
		o.Errorf("maxMemory", "must be from 64KiB to 2GiB")
	case l.timeout == 0:
		o.Errorf("timeout", "must be more than 0")
	case path != "":
		if err := p.load(path, config, l); err != nil {
			o.Errorf("module", "cannot use %q: %v", path, err)
		}
	}
	return p
}

func (p *plugin) load(path string, config []byte, l limits) error {
	binary, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	defer debug.FreeOSMemory() // compiling needs many times what running does
	ctx := context.Background()
	p.sum = sha256.Sum256(binary)
	if p.module, err = compile(ctx, binary, config, l); err != nil {
		return err
	}
	first, err := p.module.instantiate(ctx)
	if err != nil {
		return errors.Join(err, p.Close())
	}
	p.workers <- &worker{plugin: p, instance: first}
	for len(p.workers) < cap(p.workers) {
		p.workers <- &worker{plugin: p}
	}
	return nil
}

// Fingerprint implements component.Fingerprinter.
func (p *plugin) Fingerprint() string { return fmt.Sprintf("%x", p.sum) }

func (p *plugin) Open(env component.Env) error {
	p.log = env.Log
	p.log.Info("the plug-in is loaded", "sha256", p.Fingerprint())
	return nil
}

func (p *plugin) Close() error { return p.module.runtime.Close(context.Background()) }

func (p *plugin) Intercept(ctx context.Context, b *event.Batch) error {
	select {
	case w := <-p.workers:
		defer func() { p.workers <- w }()
		return w.handle(ctx, b, b.Events)
	case <-ctx.Done():
		return ctx.Err()
	}
}
