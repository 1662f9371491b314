package rig

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"millrace/testbed/workload"
)

// Book hands out numbered lines and knows the folder that each belongs in. It is safe for concurrent use.
type Book struct {
	t    testing.TB
	mu   sync.Mutex
	want map[string]string
}

// Midnight is the start of 2024-03-06 in Shanghai, in milliseconds.
const Midnight = 1709654400000

var lineNumber atomic.Int64 // shared, so that hosts that write to one place have different lines

// Lines returns count new JSON lines whose times lie on both sides of Midnight.
func (b *Book) Lines(count int) string {
	var text strings.Builder
	for range count {
		id, day := lineNumber.Add(1), "2024-03-06"
		ms := Midnight + id*7919%4001 - 2000
		if ms < Midnight {
			day = "2024-03-05"
		}
		text.WriteString(b.Expect(day, fmt.Sprintf(`{"id":%d,"page":{"item":"商品 %x","ts":1},"ts":%d}`, id, id*id, ms)))
	}
	return text.String()
}

// Expect notes that line belongs in a folder below the root, and returns it with a newline.
func (b *Book) Expect(folder, line string) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.want == nil {
		b.want = map[string]string{}
	}
	b.want[line] = folder
	return line + "\n"
}

// Count returns how many lines are expected.
func (b *Book) Count() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.want)
}

// CountIn returns how many lines are expected in a folder.
func (b *Book) CountIn(folder string) (count int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, f := range b.want {
		if f == folder {
			count++
		}
	}
	return count
}

// Check fails the test unless dir holds each line of this book and the others exactly once,
// byte for byte and in its own folder, and nothing else: no other line, no broken file, no leftover.
func (b *Book) Check(dir string, others ...*Book) {
	b.t.Helper()
	want := map[string]string{}
	for _, book := range append(others, b) {
		book.mu.Lock()
		for line, folder := range book.want {
			want[line] = folder
		}
		book.mu.Unlock()
	}
	faults, seen := map[string][]string{}, map[string]bool{}
	Must(b.t, workload.EachLine(dir, func(file string, text []byte) {
		line := string(text)
		switch folder, known := want[line]; {
		case !known:
			faults["unexpected"] = append(faults["unexpected"], line)
		case seen[line]:
			faults["repeated"] = append(faults["repeated"], line)
		case folder != filepath.Dir(file):
			faults["misplaced"] = append(faults["misplaced"], file+": "+line)
		}
		seen[line] = true
	}))
	for line := range want {
		if !seen[line] {
			faults["lost"] = append(faults["lost"], line)
		}
	}
	for _, file := range Files(b.t, dir) {
		if filepath.Base(file)[0] == '.' {
			faults["leftover"] = append(faults["leftover"], file)
		}
	}
	for fault, lines := range faults {
		b.t.Errorf("%d %s of %d lines, such as %.300q", len(lines), fault, len(want), lines[0])
	}
}
