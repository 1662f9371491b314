package rig

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

var built struct {
	sync.Mutex
	path string
}

// Main is a test package's TestMain. It deletes the binary when the tests end.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "millrace-rig")
	if err == nil {
		err = os.Chmod(dir, 0o755) // some tests run the binary as another user
	}
	if err != nil {
		panic(err)
	}
	built.path = filepath.Join(dir, "millrace")
	_ = flag.Set("test.parallel", "12") // these tests mostly wait; the command line still overrides it
	m.Run()
	_ = os.RemoveAll(dir)
}

// Binary returns the path of a binary built from this checkout, with the race detector if the tests have it.
func Binary(t testing.TB) string {
	t.Helper()
	built.Lock()
	defer built.Unlock()
	if built.path == "" {
		t.Fatal("this package's TestMain must call rig.Main")
	}
	if _, err := os.Stat(built.path); err != nil {
		Must(t, dependOnCheckout())
		build := exec.Command("go", "build", fmt.Sprintf("-race=%t", Race), "-o", built.path, "millrace/cmd/millrace")
		if out, err := build.CombinedOutput(); err != nil {
			t.Fatalf("build: %v\n%s", err, out)
		}
	}
	return built.path
}

// dependOnCheckout lists every folder. `go test` knows only what a test imports or opens, and
// would otherwise repeat a cached pass after a change to the binary's source.
func dependOnCheckout() error {
	return filepath.WalkDir(checkout(), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		}
		return err
	})
}

var checkout = sync.OnceValue(func() string {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "millrace").Output()
	if err != nil {
		panic(err)
	}
	return strings.TrimSpace(string(dir))
})

// WasmBuild returns the command that builds a package as a wasm plug-in.
func WasmBuild(pkg, file string) *exec.Cmd {
	c := exec.Command("go", "build", "-buildmode=c-shared", "-o", file, pkg)
	c.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	c.Err = errors.Join(c.Err, dependOnCheckout())
	return c
}
