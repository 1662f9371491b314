package rig

import (
	"compress/gzip"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Read returns a file's content.
func Read(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	Must(t, err)
	return string(text)
}

// Write makes a file hold text, makes its folders if need be, and returns its path.
func Write(t testing.TB, path, text string) string {
	t.Helper()
	Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	Must(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// Save writes text to a file in a new folder of the test's, and returns its path.
func Save(t testing.TB, text string) string {
	t.Helper()
	return Write(t, filepath.Join(t.TempDir(), "file"), text)
}

// Gzipped returns text as gzip would write it.
func Gzipped(text string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text)) // a Builder takes everything
	_ = w.Close()
	return packed.String()
}

// Files returns the paths below dir of all its files, hidden ones too, apart from millrace's bookkeeping.
func Files(t testing.TB, dir string) (files []string) {
	t.Helper()
	Must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "_millrace" {
			return fs.SkipDir
		}
		if err == nil && !entry.IsDir() {
			files = append(files, path[len(dir)+1:])
		}
		return err
	}))
	return files
}
