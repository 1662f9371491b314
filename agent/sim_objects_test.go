package agent

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"millrace/internal/fsys"
	"millrace/sink/store"
)

func init() {
	store.Register("simobjects", func(_ string, settings store.Settings) (store.Store, error) {
		return simObjects{simStore{currentSimOutput, settings.Disk}}, nil
	})
}

// simObjects behaves like S3 behind a bad network. No listing shows an upload, the service
// picks its ID, and a commit is several calls that leave a spare upload alone.
type simObjects struct{ simStore }

func uploadsOf(f store.File) string { return path.Join("/uploads", f.Path()) }

func (s simObjects) Upload(_ context.Context, f store.File) (string, error) {
	content, err := fsys.ReadFile(s.staging, f.Staged)
	if err != nil {
		return "", err
	}
	id := fmt.Sprintf(".%x", s.random.Uint64())
	return id, s.send(path.Join(uploadsOf(f), id), content)
}

func (s simObjects) Commit(_ context.Context, f store.File, id string) error {
	upload, published := path.Join(uploadsOf(f), id), false
	look := func() error { published = s.remote[f.Path()] != nil; return nil }
	if err := s.call(look); err != nil || published {
		return err
	}
	err := s.call(func() error {
		content, open := s.remote[upload]
		if !open {
			return store.ErrGone
		}
		s.remote[f.Path()] = content
		delete(s.remote, upload)
		return nil
	})
	if err == store.ErrGone { //nolint:errorlint // one that is joined to a timeout was never heard
		if err := s.call(look); err != nil || published {
			return err
		}
		return store.ErrGone
	} else if err != nil {
		return errTimeout
	}
	return nil
}

func (s simObjects) Sweep(_ context.Context, f store.File, keep string) error {
	for _, name := range slices.Sorted(maps.Keys(s.remote)) {
		if path.Dir(name) == uploadsOf(f) && path.Base(name) != keep {
			if err := s.call(func() error { delete(s.remote, name); return nil }); err != nil {
				return err
			}
		}
	}
	return nil
}
