// Package plugins tests plug-ins, lookups, `millrace test` and replay through the real binary.
package plugins
