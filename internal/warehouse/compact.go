package warehouse

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"millrace/component"
	"millrace/sink/catalog"
	"millrace/sink/store"
)

// merge is the record, in the books, of files on their way to becoming one.
//
// It is saved before the upload and again, under a second name, after it. Renaming
// the upload is the one deciding step: whoever finds the record sweeps the upload away,
// and then either finishes the merge, if the merged file is there, or forgets it.
// A compactor does that to all others after its own upload and before its own rename,
// so of two that overlap at most one survives.
type merge struct {
	Dir    string          `json:"dir"`
	Output catalog.Receipt `json:"output"`
}

const (
	mergesFolder = "compactions"
	// uploadTag begins the hidden name of every merge's upload, so that one can be found without its record.
	uploadTag = "millrace-compact"
)

// Compaction is what became of one bucket.
type Compaction struct {
	Before, After int    // files
	Skipped       string // why some or all were left alone
}

// Compact merges a complete bucket's small files into ones of up to target bytes. scratch is a local folder for them.
func (s *Survey) Compact(ctx context.Context, dir string, target int64, scratch Scratch) (c Compaction, err error) {
	w := Warehouse{s.By("compact " + dir), s.Store}
	if err := w.settleMerges(ctx, dir, ""); err != nil {
		return c, err
	}
	// A compactor may have uploaded, and died, after another had dropped its record.
	if err := w.Store.Sweep(ctx, store.File{Dir: path.Join(w.Path, dir), Name: uploadTag}, ""); err != nil {
		return c, err
	}
	f, err := w.list(ctx, dir)
	receipts, _, receiptsErr := w.Receipts(ctx, dir)
	if c.Before, c.After, err = len(f.files), len(f.files), errors.Join(err, receiptsErr); err != nil {
		return c, err
	}
	if !f.marked {
		if b, err := s.describe(ctx, dir, f, receipts); err != nil || b.State != Complete {
			c.Skipped = "not complete"
			return c, err
		}
		// A compactor that is killed just after another has settled its merge leaves neither the marker nor a record.
		if err := w.Put(ctx, path.Join(w.Path, dir, catalog.Marker), nil); err != nil {
			return c, err
		}
	}

	runs := map[[3]string][][]catalog.Receipt{} // by what files must share
	for _, name := range slices.Sorted(maps.Keys(f.files)) {
		r, parts := receipts[name], nameParts.FindStringSubmatch(name)
		switch {
		case r.Name == "" || parts == nil:
			c.Skipped = "some files have no receipt"
		case joinerOf(r.Format) == nil:
			c.Skipped = "files in the format " + r.Format + " cannot be merged"
		case r.Size < target*3/4:
			kind := [3]string{r.Format, parts[1], parts[3]}
			runs[kind] = appendToRun(runs[kind], r, target)
		}
	}
	for _, kind := range slices.SortedFunc(maps.Keys(runs), func(a, b [3]string) int { return slices.Compare(a[:], b[:]) }) {
		for _, run := range runs[kind] {
			if len(run) < 2 {
				continue
			}
			if err := w.mergeRun(ctx, dir, run, scratch); errors.Is(err, errCannotJoin) {
				c.Skipped = err.Error()
			} else if errors.Is(err, errChecksum) {
				return c, component.WithRemedy(err, "restore that file or move it out of the bucket, and run this again; `millrace audit` names all such files")
			} else if err != nil {
				return c, err
			} else {
				c.After -= len(run) - 1
			}
		}
	}
	return c, nil
}

var nameParts = regexp.MustCompile(`^(.*)\.(\d+)-[a-z2-7]{13}(.*)$`)

// The names of a run's files are kept in one receipt.
const longestRun = 10_000

func appendToRun(runs [][]catalog.Receipt, r catalog.Receipt, target int64) [][]catalog.Receipt {
	if last := len(runs) - 1; last >= 0 && len(runs[last]) < longestRun {
		size := r.Size
		for _, other := range runs[last] {
			size += other.Size
		}
		if size <= target {
			runs[last] = append(runs[last], r)
			return runs
		}
	}
	return append(runs, []catalog.Receipt{r})
}

func (w Warehouse) file(m merge) store.File {
	return store.File{Dir: path.Join(w.Path, m.Dir), Name: m.Output.Name, Size: m.Output.Size, InUsePrefix: uploadTag + ".", InUseSuffix: ".tmp"}
}

func (w Warehouse) mergeRun(ctx context.Context, dir string, run []catalog.Receipt, scratch Scratch) error {
	id, parts := strings.ToLower(rand.Text()[:13]), nameParts.FindStringSubmatch(run[0].Name)
	m := merge{dir, catalog.Receipt{Name: parts[1] + "." + parts[2] + "-" + id + parts[3], Format: run[0].Format, End: run[0].End}}
	for _, r := range run {
		m.Output.Events, m.Output.Late, m.Output.Replaces = m.Output.Events+r.Events, m.Output.Late+r.Late, append(m.Output.Replaces, r.Name)
	}
	joined := path.Join(scratch.Dir, id)
	defer func() { _ = scratch.Disk.Remove(joined) }()
	if err := w.join(ctx, dir, run, scratch, joined, &m.Output); err != nil {
		return err
	}

	f := w.file(m)
	f.Staged = joined
	if err := catalog.Save(ctx, w.Root, w.Book(mergesFolder, id+".begun"), m); err != nil {
		return err
	}
	token, err := w.Store.Upload(ctx, f)
	if err == nil {
		err = catalog.Save(ctx, w.Root, w.Book(mergesFolder, id+".uploaded"), m)
	}
	if err == nil {
		err = w.swap(ctx, id, m, token)
	}
	if errors.Is(err, store.ErrGone) {
		err = component.WithRemedy(fmt.Errorf("another compaction of %s, or a job, got in the way", dir), "nothing is lost; run it again")
	}
	return errors.Join(err, w.settleMerge(ctx, m, id+".begun", id+".uploaded"))
}

func (w Warehouse) swap(ctx context.Context, id string, m merge, token string) error {
	if err := w.settleMerges(ctx, m.Dir, id); err != nil {
		return err
	}
	f, err := w.list(ctx, m.Dir)
	if err != nil {
		return err
	}
	for _, name := range m.Output.Replaces {
		if _, there := f.files[name]; !there {
			return store.ErrGone
		}
	}
	// For a moment the events are there twice, so the bucket must not look complete.
	if err := w.Files.Delete(ctx, path.Join(w.Path, m.Dir, catalog.Marker)); err != nil {
		return err
	}
	return w.Store.Commit(ctx, w.file(m), token)
}

// merges returns the records of the merges in dir, by their entries' names.
func (w Warehouse) merges(ctx context.Context, dir string) (map[string]merge, error) {
	entries, err := w.Files.List(ctx, w.Book(mergesFolder))
	found := map[string]merge{}
	for _, entry := range entries {
		if state := path.Ext(entry.Name); entry.Name[0] == '.' || state != ".begun" && state != ".uploaded" {
			continue
		}
		m, err := catalog.Load[merge](ctx, w.Files, w.Book(mergesFolder, entry.Name))
		if err == nil && m.Dir == dir {
			found[entry.Name] = m
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return found, err
}

// settleMerges finishes or undoes every merge in dir but the one with the given id.
func (w Warehouse) settleMerges(ctx context.Context, dir, own string) error {
	found, err := w.merges(ctx, dir)
	for _, entry := range slices.Sorted(maps.Keys(found)) {
		if err == nil && strings.TrimSuffix(entry, path.Ext(entry)) != own {
			err = w.settleMerge(ctx, found[entry], entry)
		}
	}
	return err
}

func (w Warehouse) settleMerge(ctx context.Context, m merge, entries ...string) error {
	if err := w.Store.Sweep(ctx, w.file(m), ""); err != nil {
		return err
	}
	f, err := w.list(ctx, m.Dir)
	if err != nil {
		return err
	}
	if _, renamed := f.files[m.Output.Name]; renamed {
		// Again, which also makes the folder durable: the rename may be seen and still not be.
		if err := w.Files.Delete(ctx, path.Join(w.Path, m.Dir, catalog.Marker)); err != nil {
			return err
		}
		if err := new(catalog.Receipts).Add(ctx, w.Root, m.Dir, m.Output); err != nil {
			return err
		}
		for _, name := range m.Output.Replaces {
			if err := w.Files.Delete(ctx, path.Join(w.Path, m.Dir, name)); err != nil {
				return err
			}
		}
	}
	if err := w.Put(ctx, path.Join(w.Path, m.Dir, catalog.Marker), nil); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := w.Files.Delete(ctx, w.Book(mergesFolder, entry)); err != nil {
			return err
		}
	}
	return nil
}
