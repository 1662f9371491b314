package intake

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"millrace/source/internal/lines"
)

type stutter struct {
	io.Reader
	random *rand.Rand
}

func (s stutter) Read(p []byte) (int, error) {
	return s.Reader.Read(p[:min(len(p), 1+s.random.IntN(1<<s.random.IntN(20)))])
}

func collect(r io.Reader, limit int) (got []string, err error) {
	err = ReadLines(r, LineLimit{Bytes: limit}, func(c Chunk) error {
		for line := range c.Lines() {
			got = append(got, line.Reason+":"+string(line.Text))
		}
		return nil
	})
	return got, err
}

// checkLines compares ReadLines, on reads of random sizes, with splitting all the text at once.
func checkLines(t *testing.T, text []byte, limit int, seed uint64) {
	var want []string
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSuffix(line, "\n"); len(line) > limit {
			want = append(want, lines.TooLong+":"+line[:min(len(line), lines.RejectedPrefix)])
		} else {
			want = append(want, ":"+line)
		}
	}
	got, err := collect(stutter{bytes.NewReader(text), rand.New(rand.NewPCG(seed, 1))}, limit)
	if err != nil || !slices.Equal(got, want) {
		t.Fatalf("seed %d, limit %d, error %v:\n got %.30q\nwant %.30q", seed, limit, err, got, want)
	}
}

func TestRandomLines(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		limit := 1 << random.IntN(20)
		var text []byte
		for i := range 20 {
			size := []int{0, limit - 1, limit, limit + 1, random.IntN(1 << random.IntN(21))}[random.IntN(5)]
			text = append(append(text, bytes.Repeat([]byte{'a' + byte(i)}, size)...), '\n')
		}
		checkLines(t, text[:len(text)-random.IntN(2)], limit, seed)
	}
}

func FuzzReadLines(f *testing.F) {
	f.Add([]byte("a\r\n\nlonger\nlast"), uint8(3), uint64(1))
	f.Fuzz(func(t *testing.T, text []byte, limit uint8, seed uint64) { checkLines(t, text, int(limit)+1, seed) })
}

func TestBrokenStreamRejectsItsHalfLine(t *testing.T) {
	got, err := collect(io.MultiReader(strings.NewReader("whole\nha"), iotest.ErrReader(io.ErrClosedPipe)), 10)
	if !errors.Is(err, io.ErrClosedPipe) || !slices.Equal(got, []string{":whole", "unfinished_line:ha"}) {
		t.Error(got, err)
	}
}
