//go:build testbed

package regex

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"millrace/testbed/bed"
	"millrace/testbed/rig"
)

func TestJavaAgrees(t *testing.T) {
	// Java 19 made \b know ASCII only; Flume's own runtimes are older.
	cases := slices.DeleteFunc(slices.Clone(javaCases), func(c [3]string) bool { return strings.Contains(c[0], `\b`) })
	random := rand.New(rand.NewPCG(2, 6))
	for range 5000 {
		pattern := randomPattern(random, 2)
		for range 4 {
			cases = append(cases, [3]string{pattern, randomText(random)})
		}
	}
	var questions strings.Builder
	for _, c := range cases {
		fmt.Fprintf(&questions, "%x,%x\n", c[0], c[1])
	}
	program, err := filepath.Abs("testdata/Matches.java")
	rig.Must(t, err)
	java := bed.ApacheFlume(t).Java(program)
	java.Stdin = strings.NewReader(questions.String())
	out, err := java.CombinedOutput()
	answers := strings.Split(string(out), "\n")
	if err != nil || len(answers) != len(cases)+1 {
		t.Fatalf("%v: %s", err, out[max(0, len(out)-2000):])
	}
	for i, c := range cases {
		if got := replace(t, c[0], "<$0>", c[1]); fmt.Sprintf("%x", got) != answers[i] {
			t.Errorf("%s on %q: got %q, but Java %s", c[0], c[1], got, answers[i])
		}
	}
}
