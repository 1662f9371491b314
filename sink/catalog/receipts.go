package catalog

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
)

// Receipt is a writer's record of one published file.
type Receipt struct {
	Name     string    `json:"name"`
	Format   string    `json:"format"`
	End      time.Time `json:"end,omitzero"` // of its bucket
	Events   int64     `json:"events"`
	Late     int64     `json:"late,omitempty"`
	Size     int64     `json:"size"`
	Checksum uint32    `json:"crc32c"`
	// Replaces names the files that were merged into this one.
	Replaces []string `json:"replaces,omitempty"`
}

const (
	// A page is rewritten for each file, so it stays short; yet a writer's day at the usual roll takes two.
	receiptsPerPage = 150
	openPages       = 10_000
)

// ReceiptsDir returns the folder of a bucket's receipts.
func (r Root) ReceiptsDir(dir string) string { return r.Book("receipts", dir) }

// Receipts writes one process's receipts. It is safe for concurrent use on different buckets.
type Receipts struct {
	mu    sync.Mutex
	pages map[string]page // by folder
}

type page struct {
	id       string
	receipts []Receipt
}

func (p page) name() string { return fmt.Sprintf("%s.%03d.json", p.id, len(p.receipts)) }

// Add records a file of the bucket dir. Adding it twice does no harm.
func (w *Receipts) Add(ctx context.Context, root Root, dir string, receipt Receipt) error {
	folder := root.ReceiptsDir(dir)
	w.mu.Lock()
	old := w.pages[folder]
	if delete(w.pages, folder); w.pages == nil || len(w.pages) >= openPages {
		w.pages = map[string]page{}
	}
	w.mu.Unlock()

	next := page{old.id, append(slices.Clip(old.receipts), receipt)}
	if next.id == "" {
		next.id = strings.ToLower(rand.Text()[:13])
	}
	// After a failure the page stays closed, since this version of it may still land.
	if err := Save(ctx, root, path.Join(folder, next.name()), next.receipts); err != nil {
		return err
	}
	if old.id != "" {
		_ = root.Files.Delete(ctx, path.Join(folder, old.name())) // one that stays repeats what the new one says
	}
	if len(next.receipts) < receiptsPerPage {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.pages[folder] = next
	}
	return nil
}

// Receipts returns, by name, the receipts of the files that the bucket dir should hold, and the names of those merged away.
func (r Root) Receipts(ctx context.Context, dir string) (receipts map[string]Receipt, replaced map[string]bool, err error) {
	folder, read := r.ReceiptsDir(dir), map[string]bool{}
	receipts, replaced = map[string]Receipt{}, map[string]bool{}
	for again := true; again; {
		entries, err := r.Files.List(ctx, folder)
		if again = false; err != nil {
			return nil, nil, err
		}
		for _, entry := range entries {
			if entry.IsDir || entry.Name[0] == '.' || !strings.HasSuffix(entry.Name, ".json") || read[entry.Name] {
				continue
			}
			read[entry.Name] = true
			page, err := Load[[]Receipt](ctx, r.Files, path.Join(folder, entry.Name))
			if errors.Is(err, fs.ErrNotExist) {
				again = true // its writer has a newer version
			} else if err != nil {
				return nil, nil, err
			}
			for _, receipt := range page {
				receipts[receipt.Name] = receipt
				for _, name := range receipt.Replaces {
					replaced[name] = true
				}
			}
		}
	}
	for name := range replaced {
		delete(receipts, name)
	}
	return receipts, replaced, nil
}
