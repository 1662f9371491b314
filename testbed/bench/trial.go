package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"millrace/testbed/workload"
)

type shape = workload.Shape

// bench is what the trials of one run share.
type bench struct {
	dir, binary string
	inputs      map[shape]*input
}

// input is a folder of logs and the digests of its valid lines.
type input struct {
	dir          string
	days         workload.Days
	lines, bytes int64     // of all lines, valid or not
	gzipped      byteCount // the valid lines under gzip -6, once known
}

// trial is one run of one row. Its methods end it by panicking with a failure, so that rows read straight through.
type trial struct {
	*bench
	name     string // the row's
	dir, out string // a scratch folder, and the place in it for output
	root     string // what @OUT@ stands for; at first the URL of out
	in       *input // what @IN@ stands for
	started  []*process
}

type failure struct{ error }

func must(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func (b *bench) try(r row) (used usage, err error) {
	t := &trial{bench: b, name: r.name, dir: filepath.Join(b.dir, "trial"), in: &input{}}
	t.out = filepath.Join(t.dir, "out")
	t.root = "file://" + t.out
	defer func() {
		for _, p := range t.started {
			p.kill()
		}
		if caught := recover(); caught != nil {
			failed, ok := caught.(failure)
			if !ok {
				panic(caught)
			}
			err = failed.error
		}
		err = errors.Join(err, os.RemoveAll(t.dir))
		syscall.Sync() // so that the next trial does not pay for this one's writes
	}()
	must(os.MkdirAll(t.out, 0o755))
	return r.run(t), nil
}

// mainShape is the main job's workload.
func mainShape() shape { return shape{Lines: *lines} }

// quarterShape and tenthShape are for rows that would take too long with all of it.
func quarterShape() shape { return shape{Lines: *lines / 4} }
func tenthShape() shape   { return shape{Lines: *lines / 10} }

// read makes s the trial's input, and brings it into the page cache. The shapes that many rows
// share are written once; any other goes when the trial ends.
func (t *trial) read(s shape) {
	if t.in = t.inputs[s]; t.in == nil {
		t.in = &input{}
		parent := t.dir
		shared := s == mainShape() || s == quarterShape() || s == tenthShape()
		if shared {
			parent = t.bench.dir
		}
		var err error
		t.in.dir, err = os.MkdirTemp(parent, "in")
		must(err)
		t.in.days, err = s.Write(t.in.dir)
		must(err)
		if shared {
			t.inputs[s] = t.in
		}
	}
	var all workload.Digest
	must(workload.EachLine(t.in.dir, func(_ string, line []byte) { all.Add(line) }))
	t.in.lines, t.in.bytes = all.Lines, all.Bytes
}

// lines returns all the lines of the input.
func (t *trial) lines() (all [][]byte) {
	must(workload.EachLine(t.in.dir, func(_ string, line []byte) { all = append(all, bytes.Clone(line)) }))
	return all
}

// write saves text in the scratch folder, with @IN@, @OUT@ and @DIR@ filled in, and returns its path.
func (t *trial) write(name string, pieces ...string) string {
	text := strings.NewReplacer("@IN@", t.in.dir, "@OUT@", t.root, "@DIR@", t.dir).Replace(strings.Join(pieces, "\n"))
	path := filepath.Join(t.dir, name)
	must(os.WriteFile(path, []byte(text), 0o644))
	return path
}

// agent returns the command that runs millrace on the given pieces of configuration.
func (t *trial) agent(config []string, flags ...string) *exec.Cmd {
	return t.millrace(append([]string{"agent", "-f", t.write("agent.conf", config...), "--state-dir", t.state()}, flags...)...)
}

func (t *trial) state() string { return filepath.Join(t.dir, "state") }

// millrace returns a command of millrace. Its profile replaces that of the row's earlier run.
func (t *trial) millrace(args ...string) *exec.Cmd {
	c := exec.Command(t.binary, args...)
	c.Env = append(os.Environ(), "HOME="+t.dir)
	if *profile != "" {
		must(os.MkdirAll(*profile, 0o755))
		name := fmt.Sprintf("%s.%d.%s.pprof", strings.ReplaceAll(t.name, "/", "-"), len(t.started), args[0])
		c.Env = append(c.Env, "BENCH_PROFILE="+filepath.Join(*profile, name))
	}
	return c
}

// once measures millrace --once.
func (t *trial) once(config ...string) usage { return t.start(t.agent(config, "--once")).wait() }

// baseline returns the command that runs one of baselines.
func baseline(name string, args ...string) *exec.Cmd {
	self, err := os.Executable()
	must(err)
	return exec.Command(self, append([]string{name}, args...)...)
}

// stored returns the size of all that is in out.
func (t *trial) stored() (bytes int64) {
	must(filepath.WalkDir(t.out, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil // a file may be renamed while we look
		}
		if info, err := entry.Info(); err == nil {
			bytes += info.Size()
		}
		return nil
	}))
	return bytes
}
