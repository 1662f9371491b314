package staging

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"golang.org/x/sync/errgroup"

	"millrace/component"
	"millrace/sink"
	"millrace/sink/catalog"
	"millrace/sink/store"
)

// Ship implements sink.Shipper.
func (s *Sink) Ship(on bool) { s.shipping = on }

// Due implements sink.Shipper.
func (s *Sink) Due() (holds, due bool) { return len(s.open)+len(s.sealed) > 0, len(s.sealed) > 0 }

// Reaches implements sink.Shipper.
func (s *Sink) Reaches(name string) bool { return strings.HasPrefix(name, s.Endpoint+"/") }

// Pack implements sink.Shipper.
func (s *Sink) Pack(ctx context.Context) (sink.Parcel, error) {
	if _, err := s.Prepare(ctx, true); err != nil {
		return sink.Parcel{}, err
	}
	s.ending = false
	s.noteCheckpoint()
	p := &parcel{sink: s, id: strings.ToLower(rand.Text()[:16]), files: s.sealed}
	if s.sealed = nil; len(p.files) == 0 {
		return sink.Parcel{}, nil
	}
	var publish []sink.Task
	for _, f := range p.files {
		task := f.task()
		task.Run = func(ctx context.Context) error {
			err := f.rename(ctx, p.path)
			if err == nil || errors.Is(err, sink.ErrSetAside) {
				s.backlog.set(f.id, nil)
				_ = s.env.Disk.Remove(f.staged()) // or else the next recovery does
			}
			return err
		}
		publish = append(publish, task)
	}
	cleanUp := sink.Task{Destination: publish[0].Destination, Run: func(ctx context.Context) error { return s.deleteManifest(ctx, s.Endpoint, p.path) }}
	return sink.Parcel{Upload: p.upload, Publish: append(publish, cleanUp)}, nil
}

type parcel struct {
	sink     *Sink
	id, path string
	files    []*publication
}

func (p *parcel) save(ctx context.Context, path, member string) error {
	books, err := p.sink.stores.root(p.sink.Endpoint, p.sink.Root)
	if err != nil {
		return err
	}
	m := manifest{Member: member}
	for _, f := range p.files {
		m.Files = append(m.Files, f.record)
	}
	return catalog.Save(ctx, books, path, m)
}

func (p *parcel) upload(ctx context.Context, group, member string) (string, error) {
	s := p.sink
	// On each attempt, since another member may have cleared the last one away.
	p.path = path.Join(s.manifestsOf(group), p.id)
	if err := p.save(ctx, p.path+draftSuffix, member); err != nil {
		return "", err
	}
	var uploads errgroup.Group
	uploads.SetLimit(max(1, s.Uploads))
	for _, f := range p.files {
		if f.Token == "" && f.Size > 0 {
			uploads.Go(func() error { return f.uploadLoose(ctx) })
		}
	}
	if err := uploads.Wait(); err != nil {
		return "", err
	}
	return s.Endpoint + p.path, p.save(ctx, p.path, member)
}

// uploadLoose uploads a file that the ledger does not know, and so was never synced.
func (p *publication) uploadLoose(ctx context.Context) (err error) {
	defer func() { p.retried = p.retried || err != nil }()
	to, err := p.sink.stores.get(p.Endpoint)
	if err == nil && strings.HasPrefix(p.Endpoint, "file:") {
		err = p.sink.env.Disk.Sync(p.staged()) // the local store publishes a link to it
	}
	if err == nil && p.retried {
		err = to.Sweep(ctx, p.file(), "")
	}
	if err != nil {
		return err
	}
	return p.send(ctx, to)
}

// rename publishes a file of a committed parcel, which another member may be doing too.
func (p *publication) rename(ctx context.Context, manifest string) error {
	if p.Size == 0 {
		return nil
	}
	to, err := p.sink.stores.get(p.Endpoint)
	if err == nil && p.retried {
		err = to.Sweep(ctx, p.file(), p.Token)
	}
	if err == nil {
		err = to.Commit(ctx, p.file(), p.Token)
	}
	if !errors.Is(err, store.ErrGone) {
		if err != nil {
			return err
		}
		return p.issueReceipt(ctx)
	}
	if _, loadErr := p.sink.loadManifest(ctx, p.Endpoint, manifest); errors.Is(loadErr, fs.ErrNotExist) || p.hasReceipt(ctx) {
		return nil // finished by another member, and then moved by a job
	} else if loadErr != nil {
		return loadErr
	}
	return component.WithRemedy(fmt.Errorf("%d events were %w: %s: %w", p.Events, sink.ErrSetAside, p.file().Path(), err),
		"either a job has already moved the file, or its upload was deleted; if its events did not arrive, set the group's offsets back")
}
