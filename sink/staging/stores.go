package staging

import (
	"errors"
	"sync"

	"millrace/sink/catalog"
	"millrace/sink/store"
)

// stores opens each endpoint once. There are several when files staged under an earlier configuration remain.
type stores struct {
	settings store.Settings

	mu   sync.Mutex
	open map[string]store.Store
}

func (s *stores) get(endpoint string) (store.Store, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if opened := s.open[endpoint]; opened != nil {
		return opened, nil
	}
	opened, err := store.Open(endpoint, s.settings)
	if err != nil {
		return nil, err
	}
	if s.open == nil {
		s.open = map[string]store.Store{}
	}
	s.open[endpoint] = opened
	return opened, nil
}

func (s *stores) root(endpoint, path string) (catalog.Root, error) {
	opened, err := s.get(endpoint)
	return catalog.Root{Files: opened, Path: path}, err
}

func (s *stores) close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, opened := range s.open {
		err = errors.Join(err, opened.Close())
	}
	s.open = nil
	return err
}
