package catalog

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"millrace/sink/store"
)

// No write takes this long, so a draft of this age has lost its author. Were clocks
// further apart than this, a write would fail and be repeated.
const draftLifetime = time.Hour

// drafts is one author's writes under way at one root.
type drafts struct {
	author uint64

	mu    sync.Mutex
	live  map[string]bool
	swept time.Time // zero while one of the author's own may lie about
}

const draftName = "draft-%x-%d-%d" // author, Unix time, random

// By returns the root for writing. The author's name must outlast a restart, and
// should have one process at a time: that one clears away the drafts of those before.
func (r Root) By(author string) Root {
	sum := sha256.Sum256([]byte(author))
	r.drafts = &drafts{author: binary.BigEndian.Uint64(sum[:]), live: map[string]bool{}}
	return r
}

// Put makes a small file hold data. Its draft lies at the top of the books, where one short listing finds them all.
func (r Root) Put(ctx context.Context, path string, data []byte) error {
	var sweepErr error
	if r.drafts.takeSweep() {
		sweepErr = r.sweep(ctx)
	}
	name := r.drafts.begin()
	err := r.Files.Put(ctx, path, data, store.File{Dir: r.Book(), Name: name})
	r.drafts.end(name, err != nil || sweepErr != nil)
	return err
}

func (r Root) sweep(ctx context.Context) error {
	entries, err := r.Files.List(ctx, r.Book())
	for _, entry := range entries {
		if r.drafts.abandoned(entry.Name) {
			err = errors.Join(err, r.Files.Delete(ctx, r.Book(entry.Name)))
		}
	}
	return err
}

func (d *drafts) takeSweep() (due bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if due = time.Since(d.swept) >= draftLifetime; due {
		d.swept = time.Now()
	}
	return due
}

func (d *drafts) begin() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	name := fmt.Sprintf(draftName, d.author, time.Now().Unix(), rand.Uint32())
	d.live[name] = true
	return name
}

func (d *drafts) end(name string, failed bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if delete(d.live, name); failed {
		d.swept = time.Time{}
	}
}

func (d *drafts) abandoned(entry string) bool {
	var author uint64
	var made, random int64
	if _, err := fmt.Sscanf(entry, "."+draftName+".", &author, &made, &random); err != nil {
		return false
	}
	if author != d.author {
		return time.Since(time.Unix(made, 0)) >= draftLifetime
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return !d.live[fmt.Sprintf(draftName, author, made, random)]
}
