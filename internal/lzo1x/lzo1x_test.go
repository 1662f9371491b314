package lzo1x

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"millrace/testbed/formats"
)

func roundTrip(t *testing.T, plain []byte) (size int) {
	t.Helper()
	block := Append([]byte("xy"), plain)
	if string(block[:2]) != "xy" || !bytes.Equal(formats.UnLZO(block[2:]), plain) {
		t.Fatalf("%d bytes did not survive: %.100q", len(plain), plain)
	}
	// Readers size their buffers by this bound.
	if size = len(block) - 2; size > len(plain)+len(plain)/16+67 {
		t.Fatalf("%d bytes grew to %d", len(plain), size)
	}
	return size
}

func noise(random *rand.Rand, n int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(random.Uint32())
	}
	return data
}

func TestKnownBytes(t *testing.T) {
	for plain, want := range map[string]string{
		"":               "\x11\x00\x00",
		"abc":            "\x14abc\x11\x00\x00",
		"aaaaaaa!":       "\x12a\xa1\x00!\x11\x00\x00",
		"ababababababab": "\x13ab\x2a\x04\x00\x11\x00\x00",
	} {
		if got := Append(nil, []byte(plain)); string(got) != want {
			t.Errorf("%q: got %q, want %q", plain, got, want)
		}
	}
}

// Each instruction has its limits of distance and length, and each is met from both sides.
func TestLimitsOfInstructions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, limit := range []int{nearLimit, middleLimit, 2 * middleLimit, farLimit} {
		for distance := limit - 1; distance <= limit+1; distance++ {
			for _, length := range []int{4, 8, 9, 10, 33, 34, 264, 265, 288, 289, 600} {
				phrase := noise(random, length)
				plain := append(append([]byte{1}, phrase...), make([]byte, distance-length)...)
				plain = append(append(plain, phrase...), noise(random, random.IntN(6))...)
				if size := roundTrip(t, plain); length == 600 && distance <= farLimit && size > 1000 {
					t.Errorf("no match at distance %d", distance)
				}
			}
		}
	}
	for literals := range 600 {
		roundTrip(t, noise(random, literals))
		roundTrip(t, append(make([]byte, 9), noise(random, literals)...))
	}
}

func TestRandomBlocks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		plain := noise(random, 1)
		for range random.IntN(400) {
			plain = append(plain, noise(random, random.IntN(1<<random.IntN(10)))...)
			from := random.IntN(len(plain))
			for i := range random.IntN(1 << random.IntN(10)) {
				plain = append(plain, plain[from+i])
			}
		}
		roundTrip(t, plain)
	}
}

func FuzzAppend(f *testing.F) {
	f.Add([]byte("one two one two three three three"))
	f.Fuzz(func(t *testing.T, plain []byte) { roundTrip(t, plain) })
}
