// Package store defines where finished files go. A store publishes in two
// steps, so that a reader sees a whole file or none, and a crash between any
// two calls can be repaired by repeating the last one.
package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"millrace/component"
	"millrace/internal/fsys"
)

// Store is one HDFS cluster, one S3 bucket, or the local disk. It is safe for concurrent use.
// Every call ends soon after its context does, and fails rather than waiting
// without limit. The caller owns retries and back-off.
type Store interface {
	// Upload puts a durable, hidden copy of f in f.Dir, creating the directory
	// if need be, and returns a token for it. Each call makes a new copy.
	Upload(ctx context.Context, f File) (token string, err error)
	// Commit gives an uploaded copy its final name, durably. It succeeds if an
	// earlier Commit already did so, and returns ErrGone if neither name exists.
	Commit(ctx context.Context, f File, token string) error
	// Sweep removes the hidden copies of f other than keep, which may be "".
	Sweep(ctx context.Context, f File, keep string) error
	// Probe tests that files could be published under dir, which need not
	// exist yet, and leaves nothing behind.
	Probe(ctx context.Context, dir string) error
	Close() error

	Files
}

// ErrGone means that somebody else moved or deleted a file during its commit.
var ErrGone = errors.New("neither the uploaded copy nor the published file exists")

// ErrTaken means that a file of another size has the final name. Commit leaves both alone.
var ErrTaken = component.WithRemedy(errors.New("a different file has that name"), "move that file away")

// File is a finished local file and its place in a store.
type File struct {
	Staged string // path on Settings.Disk
	Size   int64
	Dir    string // absolute path in the store
	Name   string // final name, which no other writer chooses

	InUsePrefix, InUseSuffix string // decorate the names of hidden copies
}

// Path returns where the file is published.
func (f File) Path() string { return path.Join(f.Dir, f.Name) }

// Open opens the staged file, and checks its size.
func (f File) Open(disk fsys.FS) (fsys.File, error) {
	staged, err := disk.Open(f.Staged)
	if err != nil {
		return nil, err
	}
	info, err := staged.Stat()
	if err == nil && info.Size != f.Size {
		err = fmt.Errorf("%s has %d bytes, not %d", f.Staged, info.Size, f.Size)
	}
	if err != nil {
		return nil, errors.Join(err, staged.Close())
	}
	return staged, nil
}

// ProbeName returns a hidden name for the file that Probe writes and removes.
func ProbeName() string { return File{Name: "millrace-probe"}.NewHiddenName() }

// NewHiddenName returns a name for one upload attempt. It is never used twice,
// because a call that timed out may still reach the store later.
func (f File) NewHiddenName() string {
	return f.hiddenPrefix() + strings.ToLower(rand.Text()[:10]) + f.InUseSuffix
}

// Owns reports whether name is one of f's hidden names.
func (f File) Owns(name string) bool { return strings.HasPrefix(name, f.hiddenPrefix()) }

// Only a leading dot hides a file from Hive, Spark and MapReduce alike.
func (f File) hiddenPrefix() string {
	return "." + strings.TrimPrefix(f.InUsePrefix, ".") + f.Name + "."
}

// Settings are what a sink's configuration tells a store.
type Settings struct {
	Disk        fsys.FS
	CallTimeout time.Duration // how long one call may go without progress

	KerberosPrincipal string
	KerberosKeytab    string
	ProxyUser         string

	Keys map[string]string // from ConfigureKeys; some are secret
}

// Location is a folder in a store, and how to reach it.
type Location struct {
	Endpoint, Path string
	Settings       Settings
}
