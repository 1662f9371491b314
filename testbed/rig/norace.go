//go:build !race

package rig

// Race is set if the tests, and so the binary, have the race detector.
const Race = false
