// Package docs is the manual. `go generate ./docs` rewrites configuration.md from the option declarations.
package docs

//go:generate go run ./generate configuration.md
