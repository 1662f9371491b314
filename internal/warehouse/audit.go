package warehouse

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"time"

	"millrace/sink/catalog"
)

// What an audit can find of a file.
const (
	Missing = "missing"
	Altered = "altered"
	Foreign = "foreign"
	// Doubled is a file whose events are also in a merged one.
	Doubled = "doubled"
)

// Finding is a file that is not as its receipt says.
type Finding struct {
	Kind   string `json:"finding"`
	File   string `json:"file"`
	Events int64  `json:"events,omitempty"`
	Detail string `json:"detail"`
}

// Audit is the outcome for one bucket.
type Audit struct {
	Files, Events int64 // that are sound
	Findings      []Finding
}

// A receipt follows its file at once, but not at the same instant.
const receiptDelay = 2 * time.Second

// Audit compares a bucket's files with their receipts: by size, and unless quick by checksum too.
func (w Warehouse) Audit(ctx context.Context, dir string, quick bool) (a Audit, err error) {
	before, _, err := w.Receipts(ctx, dir)
	f, listErr := w.list(ctx, dir)
	if err = errors.Join(err, listErr); err != nil {
		return a, err
	}
	names := slices.Sorted(maps.Keys(f.files))
	if slices.ContainsFunc(names, func(name string) bool { return before[name].Name == "" }) {
		select {
		case <-time.After(receiptDelay):
		case <-ctx.Done():
		}
	}
	receipts, replaced, err := w.Receipts(ctx, dir)
	if err != nil {
		return a, err
	}
	find := func(kind, name, format string, args ...any) {
		a.Findings = append(a.Findings, Finding{kind, path.Join(dir, name), receipts[name].Events, fmt.Sprintf(format, args...)})
	}

	for _, name := range slices.Sorted(maps.Keys(before)) {
		if _, there := f.files[name]; !there && !replaced[name] {
			find(Missing, name, "it was published with %d events", before[name].Events)
		}
	}
	for _, name := range names {
		r, recorded := receipts[name]
		var err error
		if recorded && f.files[name] == r.Size && !quick {
			err = w.fetch(ctx, dir, r, io.Discard)
		}
		switch {
		case replaced[name]:
			find(Doubled, name, "a merge that took it in has not ended; run millrace compact")
		case !recorded:
			find(Foreign, name, "no writer has a receipt for it")
		case f.files[name] != r.Size:
			find(Altered, name, "it has %d bytes, and was published with %d", f.files[name], r.Size)
		case errors.Is(err, errChecksum):
			find(Altered, name, "%v", errChecksum)
		case errors.Is(err, fs.ErrNotExist):
			find(Missing, name, "it went during the audit")
		case err != nil:
			return a, err
		default:
			a.Files, a.Events = a.Files+1, a.Events+r.Events
		}
	}
	return a, nil
}

var (
	errChecksum = errors.New("its checksum is not the one that it was published with")
	castagnoli  = crc32.MakeTable(crc32.Castagnoli)
)

// fetch copies a published file to out, and checks it against its receipt.
func (w Warehouse) fetch(ctx context.Context, dir string, r catalog.Receipt, out io.Writer) error {
	in, err := w.Files.Get(ctx, path.Join(w.Path, dir, r.Name))
	if err != nil {
		return err
	}
	sum := crc32.New(castagnoli)
	size, err := io.Copy(io.MultiWriter(out, sum), in)
	if err = errors.Join(err, in.Close()); err == nil && (size != r.Size || sum.Sum32() != r.Checksum) {
		return fmt.Errorf("%s: %w", path.Join(dir, r.Name), errChecksum)
	}
	return err
}
