package store

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Opener makes the store at a URL's authority, such as "namenode:8020". It may
// read local configuration and credentials but does not touch the network, so
// that an offline check can call it.
type Opener func(authority string, settings Settings) (Store, error)

var openers = map[string]Opener{}

// Register makes a store available under a URL scheme. Call it from init.
func Register(scheme string, open Opener) {
	if openers[scheme] != nil {
		panic("store: scheme registered twice: " + scheme)
	}
	openers[scheme] = open
}

// Open makes the store for an endpoint such as "hdfs://namenode:8020" or "file://".
func Open(endpoint string, settings Settings) (Store, error) {
	scheme, authority, _ := strings.Cut(endpoint, "://")
	open := openers[scheme]
	if open == nil {
		return nil, fmt.Errorf("cannot write to %s://; use one of %s://", scheme,
			strings.Join(slices.Sorted(maps.Keys(openers)), "://, "))
	}
	return open(authority, settings)
}
