package staging

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"path"
	"strings"

	"millrace/component"
	"millrace/sink"
	"millrace/sink/catalog"
)

// manifest lists a parcel's files in the store, for whoever has to finish or discard them.
//
// It is written twice: without tokens before the uploads, so that leftovers can be
// found, and with them after, under a second name, which is the one that gets committed.
// Both are deleted once the files have their final names, so a missing manifest means finished.
type manifest struct {
	Member string   `json:"member"`
	Files  []record `json:"files"`
}

const (
	manifestsFolder = "manifests"
	draftSuffix     = ".draft"
)

func (s *Sink) manifestsOf(group string) string {
	return catalog.Root{Path: s.Root}.Book(manifestsFolder, "group="+url.QueryEscape(group))
}

func (s *Sink) loadManifest(ctx context.Context, endpoint, file string) (manifest, error) {
	books, err := s.stores.root(endpoint, "/")
	if err != nil {
		return manifest{}, err
	}
	return catalog.Load[manifest](ctx, books.Files, file)
}

func (s *Sink) deleteManifest(ctx context.Context, endpoint, file string) error {
	books, err := s.stores.root(endpoint, "/")
	if err == nil {
		err = books.Files.Delete(ctx, file+draftSuffix)
	}
	if err != nil {
		return err
	}
	return books.Files.Delete(ctx, file)
}

// Finish implements source.Parcels.
func (s *Sink) Finish(ctx context.Context, name string) error {
	scheme, rest, _ := strings.Cut(name, "://")
	authority, file, _ := strings.Cut(rest, "/")
	endpoint, file := scheme+"://"+authority, "/"+file
	if !strings.Contains(file, path.Join("/", catalog.Folder, manifestsFolder)+"/") {
		return nil // metadata of some other consumer
	}
	m, err := s.loadManifest(ctx, endpoint, file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	for _, r := range m.Files {
		r.Endpoint = endpoint
		err := (&publication{sink: s, record: r, retried: true}).rename(ctx, file)
		if errors.Is(err, sink.ErrSetAside) {
			s.env.Counter(component.LostEvents, component.LostEventsHelp).Add(float64(r.Events))
			s.env.Log.Error("events need an operator", "error", err)
		} else if err != nil {
			return err
		}
	}
	s.env.Log.Info("published the files that an earlier collector had committed", "files", len(m.Files))
	return s.deleteManifest(ctx, endpoint, file)
}

// Clear implements source.Parcels.
func (s *Sink) Clear(ctx context.Context, group string, abandoned func(ctx context.Context, member, name string) (bool, error)) error {
	books, err := s.stores.root(s.Endpoint, s.Root)
	if err != nil {
		return err
	}
	to, _ := s.stores.get(s.Endpoint) // opened just now
	entries, err := books.Files.List(ctx, s.manifestsOf(group))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if strings.Contains(strings.TrimSuffix(entry.Name, draftSuffix), ".") { // a store's own work in progress
			continue
		}
		file := path.Join(s.manifestsOf(group), entry.Name)
		m, err := s.loadManifest(ctx, s.Endpoint, file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		discard := false
		if file = strings.TrimSuffix(file, draftSuffix); err == nil {
			discard, err = abandoned(ctx, m.Member, s.Endpoint+file)
		}
		for i := 0; discard && err == nil && i < len(m.Files); i++ {
			err = to.Sweep(ctx, (&publication{sink: s, record: m.Files[i]}).file(), "")
		}
		if discard && err == nil {
			err = s.deleteManifest(ctx, s.Endpoint, file)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
