package staging

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"path"
	"path/filepath"

	"millrace/component"
	"millrace/event"
	"millrace/internal/fsys"
	"millrace/sink"
	"millrace/sink/catalog"
	"millrace/sink/store"
)

// After this many failed uploads to a root that is no longer the configured one,
// the old root is taken for a mistake that the operator has since put right.
const attemptsAtOldRoot = 4

// publication takes one sealed file to its store. Each step can be repeated,
// and run goes on from the one that failed.
type publication struct {
	record
	sink *Sink
	id   string

	retried   bool // an earlier upload may have left a hidden copy
	recorded  bool // the ledger has Token
	renaming  bool // a commit of Token may have reached the store
	published bool
	failures  int
}

func (p *publication) task() sink.Task {
	return sink.Task{Destination: p.destination(), Events: p.Events, Bytes: p.Size, Run: p.run, Reached: p.destination}
}

func (p *publication) destination() string { return p.Endpoint + path.Join(p.Root, p.Dir) }

func (p *publication) staged() string { return filepath.Join(p.sink.dir, p.id) }

// file is what the store is given: the staged file, or its converted copy.
func (p *publication) file() store.File {
	f := store.File{
		Staged: p.staged(), Size: p.Size, Dir: path.Join(p.Root, p.Dir), Name: p.Name,
		InUsePrefix: p.InUsePrefix, InUseSuffix: p.InUseSuffix,
	}
	if p.converts() {
		f.Staged, f.Size = f.Staged+".converted", p.ConvertedSize
	}
	return f
}

func (p *publication) run(ctx context.Context) error {
	if p.Size > 0 && !p.published { // events with no bytes make no file
		if err := p.publish(ctx); err != nil {
			p.retried = true
			return err
		}
		p.published = true
	}
	if err := p.issueReceipt(ctx); err != nil {
		return err
	}
	if err := p.forget(); err != nil {
		return err
	}
	_ = p.sink.env.Disk.Remove(p.staged()) // or else the next recovery does
	return nil
}

func (p *publication) publish(ctx context.Context) error {
	if p.Token == "" {
		if err := p.upload(ctx); err != nil {
			p.failures++
			return err
		}
	}
	if !p.recorded {
		if err := p.sink.env.State.Commit(p.put(p.id)); err != nil {
			return err
		}
		p.recorded = true
	}
	to, err := p.sink.stores.get(p.Endpoint)
	if err != nil {
		return err
	}
	if p.retried { // again, for a call that timed out and ran after the first sweep
		if err := to.Sweep(ctx, p.file(), p.Token); err != nil {
			return err
		}
	}

	mayBeRenamed := p.renaming
	p.renaming = true
	err = to.Commit(ctx, p.file(), p.Token)
	switch {
	case !errors.Is(err, store.ErrGone):
		return err
	case p.hasReceipt(ctx):
		return nil // published before a crash, and since merged or moved
	case mayBeRenamed:
		cause := component.WithRemedy(err,
			"either a job has already moved the published file, or its upload was deleted; if its events did not arrive, copy the kept file there")
		if p.converts() && p.verify() != nil {
			return p.setAside("unconfirmed", p.staged(), cause)
		}
		return p.withFinished(ctx, func() error { return p.setAside("unconfirmed", p.file().Staged, cause) })
	}
	p.Token, p.recorded, p.renaming = "", false, false
	return errors.Join(fmt.Errorf("the upload of %s was deleted by somebody else, and will be made again", p.Name), p.sink.env.State.Commit(p.put(p.id)))
}

func (p *publication) upload(ctx context.Context) error {
	s := p.sink
	if p.failures >= attemptsAtOldRoot && (p.Endpoint != s.Endpoint || p.Root != s.Root) {
		s.env.Log.Warn("a staged file's old destination fails, so it goes to the configured one", "old", p.Endpoint+p.Root, "new", s.Endpoint+s.Root)
		p.Endpoint, p.Root = s.Endpoint, s.Root
		if err := s.env.State.Commit(p.put(p.id)); err != nil {
			return err
		}
	}
	to, err := s.stores.get(p.Endpoint)
	if err != nil {
		return err
	}
	if p.retried {
		if err := to.Sweep(ctx, p.file(), ""); err != nil {
			return fmt.Errorf("upload again: %w", err)
		}
		// The file has lain on the disk for a while, or through a crash, or has failed to convert.
		if err := p.verify(); errors.Is(err, errDamaged) || errors.Is(err, fs.ErrNotExist) {
			return p.setAside("damaged", p.staged(), component.WithRemedy(err, "check the disk, and that nothing else writes to the state directory"))
		} else if err != nil {
			return err
		}
	}
	return p.send(ctx, to)
}

func (p *publication) send(ctx context.Context, to store.Store) error {
	return p.withFinished(ctx, func() error {
		token, err := to.Upload(ctx, p.file())
		if err == nil {
			p.Token = token
		}
		return err
	})
}

func (p *publication) issueReceipt(ctx context.Context) error {
	if p.sink.Layout == nil || p.Size == 0 {
		return nil
	}
	books, err := p.sink.stores.root(p.Endpoint, p.Root)
	if err != nil {
		return err
	}
	receipt := catalog.Receipt{Name: p.Name, Format: p.Format, End: p.End, Events: p.Events, Late: p.Late, Size: p.file().Size, Checksum: p.Checksum}
	if p.converts() {
		receipt.Checksum = p.ConvertedChecksum
	}
	return p.sink.receipts.Add(ctx, books, p.Dir, receipt)
}

func (p *publication) hasReceipt(ctx context.Context) bool {
	books, err := p.sink.stores.root(p.Endpoint, p.Root)
	if p.sink.Layout == nil || err != nil {
		return false
	}
	receipts, replaced, _ := books.Receipts(ctx, p.Dir) // without them the file is set aside, which is safe
	return receipts[p.Name].Name != "" || replaced[p.Name]
}

var errDamaged = errors.New("the staged file does not match its checksum")

func (p *publication) verify() error {
	return fsys.Read(p.sink.env.Disk, p.staged(), func(r io.Reader) error {
		sum := crc32.New(castagnoli)
		size, err := io.Copy(sum, r)
		if err == nil && (size != p.Size || sum.Sum32() != p.Checksum) {
			return errDamaged
		}
		return err
	})
}

// setAside keeps the given form of the file in a folder that the agent never clears.
func (p *publication) setAside(folder, from string, cause error) error {
	disk, dir := p.sink.env.Disk, filepath.Join(p.sink.env.Dir, folder)
	if err := fsys.MakeDirs(disk, dir, 0o700); err != nil {
		return err
	}
	kept := filepath.Join(dir, p.Name)
	if err := disk.Link(from, kept); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := disk.Sync(dir); err != nil {
		return err
	}
	if err := p.forget(); err != nil {
		return err
	}
	_ = disk.Remove(p.staged()) // or else the next recovery does
	return fmt.Errorf("%d events for %s were %w as %s: %w", p.Events, p.destination(), sink.ErrSetAside, kept, cause)
}

func (p *publication) forget() error {
	err := p.sink.env.State.Commit(event.Change{Key: recordPrefix + p.id})
	if err == nil {
		p.sink.backlog.set(p.id, nil)
	}
	return err
}
