package rig

import (
	"strings"
	"sync"
	"testing"
	"time"
)

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Contains fails the test unless text has each of the wanted parts.
func Contains(t testing.TB, text string, wanted ...string) {
	t.Helper()
	for _, part := range wanted {
		if !strings.Contains(text, part) {
			t.Errorf("missing %q in:\n%s", part, text)
		}
	}
}

// Eventually waits until done returns true. It is patient, so that a slow machine does not fail it.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !done(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Repeat calls do with 0, 1, 2 and so on, and a pause after each, until stop is called or the test ends.
func Repeat(t testing.TB, pause time.Duration, do func(round int)) (stop func()) {
	done := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for round := 0; ; round++ {
			do(round)
			select {
			case <-done:
				return
			case <-time.After(pause):
			}
		}
	})
	stop = sync.OnceFunc(func() { close(done); running.Wait() })
	t.Cleanup(stop)
	return stop
}

// Scaled shrinks a count for -short, which is how the race detector runs.
func Scaled(n int) int {
	if testing.Short() {
		return n / 20
	}
	return n
}
