package rig

import (
	"os"
	"os/exec"
)

// WasmBuild returns the command that builds a package as a wasm plug-in.
func WasmBuild(pkg, file string) *exec.Cmd {
	c := exec.Command("go", "build", "-buildmode=c-shared", "-o", file, pkg)
	c.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	return c
}
