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
	author   string // in the books

	mu    sync.Mutex
	open  map[string]store.Store
	roots map[[2]string]catalog.Root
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
		s.open, s.roots = map[string]store.Store{}, map[[2]string]catalog.Root{}
	}
	s.open[endpoint] = opened
	return opened, nil
}

func (s *stores) root(endpoint, path string) (catalog.Root, error) {
	opened, err := s.get(endpoint)
	if err != nil {
		return catalog.Root{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	root, known := s.roots[[2]string{endpoint, path}]
	if !known {
		root = catalog.Root{Files: opened, Path: path}.By(s.author)
		s.roots[[2]string{endpoint, path}] = root
	}
	return root, nil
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
