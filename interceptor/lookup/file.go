package lookup

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"millrace/component"
	"millrace/conf"
)

const maxFileSize = 256 << 20

// fileTable is a CSV or JSON Lines file, held in memory.
type fileTable struct {
	path    string
	charset encoding.Encoding
	wanted  selection
	log     *slog.Logger

	current atomic.Pointer[version]
	tried   os.FileInfo // the file when it was last read, well or not
}

// version is the last good content, and why the file's present content is not in use.
type version struct {
	rows    map[string]row
	problem error
}

func configureFile(o *conf.Options, wanted selection) *fileTable {
	t := &fileTable{
		wanted: wanted,
		path:   o.String("file", "", "In place of `url`: a CSV file with a header row, or JSON Lines. It is read again when it changes."),
		charset: conf.Typed(o, conf.Option{Key: "file.charset", Type: "charset", Default: "UTF-8",
			Meaning: "The file's encoding, such as GBK, if it has no byte-order mark."}, htmlindex.Get),
	}
	if t.path != "" && wanted[0] != "" {
		t.tried, _ = os.Stat(t.path) // load reports a failure
		rows, err := t.load()
		if t.current.Store(&version{rows: rows}); err != nil {
			o.Errorf("file", "%v", err)
		}
	}
	return t
}

func (t *fileTable) Open(env component.Env) error {
	t.log = env.Log
	return nil
}

func (t *fileTable) Close() error { return nil }

func (t *fileTable) Probe(context.Context) ([]string, error) {
	return []string{fmt.Sprintf("%s has %d rows", t.path, len(t.current.Load().rows))}, nil
}

func (t *fileTable) Status() component.Status {
	return component.Status{Problem: t.current.Load().problem}
}

func (t *fileTable) find(_ context.Context, keys []string) ([]row, error) {
	all, rows := t.current.Load().rows, make([]row, len(keys))
	for i, key := range keys {
		rows[i] = all[key]
	}
	return rows, nil
}

// Run reads a changed file once it has stayed the same for a second, so as not to catch it half written.
func (t *fileTable) Run(ctx context.Context) {
	seen := t.tried
	for poll := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-poll:
		}
		now, _ := os.Stat(t.path)
		if unchanged(now, seen) && !unchanged(now, t.tried) {
			t.reload(now)
		}
		seen = now
	}
}

func unchanged(a, b os.FileInfo) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) && a.Mode() == b.Mode()
}

func (t *fileTable) reload(before os.FileInfo) {
	rows, err := t.load()
	if after, _ := os.Stat(t.path); !unchanged(before, after) {
		return
	}
	if t.tried = before; err != nil {
		err = component.WithRemedy(err, "the rows from before stay in use until the file is mended")
		t.current.Store(&version{t.current.Load().rows, err})
		t.log.Error("the changed lookup file was refused", "error", err)
		return
	}
	t.current.Store(&version{rows: rows})
	t.log.Info("the lookup file was read again", "file", t.path, "rows", len(rows))
}

func (t *fileTable) load() (map[string]row, error) {
	if info, err := os.Stat(t.path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxFileSize) {
		return nil, fmt.Errorf("%s must be a file of at most 256 MiB, since it is held in memory; put a larger table in a database", t.path)
	}
	data, err := os.ReadFile(t.path)
	if err != nil {
		return nil, err
	}
	rows, err := parseTable(data, t.charset, t.wanted)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t.path, err)
	}
	return rows, nil
}
