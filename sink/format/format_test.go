package format_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"millrace/event"
	"millrace/sink/format"
	"millrace/testbed/formats"
	"millrace/testbed/rig"
)

func codec(t testing.TB, name string) *format.Codec {
	t.Helper()
	c, err := format.FindCodec(name)
	rig.Must(t, err)
	return c
}

func everyFormat() (all []format.Format) {
	all = append(all, format.Text(true), format.SequenceFile(false, nil), format.SequenceFile(true, nil))
	for i, c := range format.Codecs {
		all = append(all, format.Compressed(format.Text(true), c), format.Compressed(format.AvroEvents("null"), c))
		if c.CanCompressBlocks() {
			all = append(all, format.SequenceFile(i%2 == 0, c))
		}
	}
	for _, name := range format.AvroCodecs {
		all = append(all, format.AvroEvents(name))
	}
	return all
}

// write returns the published form of a file with one frame for each list of bodies.
func write(t *testing.T, f format.Format, frames ...[][]byte) []byte {
	t.Helper()
	file, frame := f.Start("")
	for _, bodies := range frames {
		var b event.Batch
		var run []byte
		for _, body := range bodies {
			run = f.Append(run, &b, b.Append(body, 0))
		}
		if frame == nil {
			file = append(file, run...)
		} else {
			file = frame(file, run, len(bodies))
		}
	}
	if file = append(file, f.Finish.Trailer...); f.Finish.Conversion == "" {
		return file
	}
	var converted bytes.Buffer
	rig.Must(t, f.Finish.Convert(t.Context(), &converted, bytes.NewReader(file)))
	return converted.Bytes()
}

func roundTrip(t *testing.T, f format.Format, frames ...[][]byte) {
	t.Helper()
	got, err := formats.Bodies("file"+f.Extension, write(t, f, frames...))
	if want := slices.Concat(frames...); err != nil || !slices.EqualFunc(got, want, bytes.Equal) {
		t.Fatalf("%s: wrote %d bodies and read %d: %v", f.Name, len(want), len(got), err)
	}
}

func TestValidAfterAnyFrame(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	var frames [][][]byte
	for _, longest := range []int{1, 1 << 9, 1 << 17} {
		var bodies [][]byte
		for range 1 + 300/(1+longest>>10) {
			body := make([]byte, random.IntN(longest))
			spread := 1 + random.IntN(245)
			for i := range body {
				body[i] = byte('\n' + 1 + random.IntN(spread))
			}
			bodies = append(bodies, body)
		}
		frames = append(frames, bodies)
	}
	for _, f := range everyFormat() {
		for cut := range frames {
			roundTrip(t, f, frames[:cut+1]...)
		}
	}
}

func FuzzFormats(f *testing.F) {
	all := everyFormat()
	for i := range all {
		f.Add(uint8(i), []byte("one\ntwo two two two\n\n\xff"))
	}
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		bodies := bytes.Split(append([]byte("-"), data...), []byte("\n"))
		roundTrip(t, all[int(which)%len(all)], bodies[:1], bodies)
	})
}

func TestBzip2IsOneStream(t *testing.T) {
	var frames [][][]byte
	for i := range 40 { // enough for every amount of padding
		frames = append(frames, [][]byte{fmt.Append(nil, "line ", i*i*i)})
	}
	// Runs of four grow the most in bzip2's first pass, and a piece must still be one block.
	frames = append(frames, [][]byte{bytes.Repeat([]byte("aaaabbbb"), 100_000)})
	f := format.Compressed(format.Text(true), codec(t, "bzip2"))
	roundTrip(t, f, frames...)
	if streams := bytes.Count(write(t, f, frames...), []byte("BZh9")); streams != 1 {
		t.Errorf("%d streams", streams)
	}
}

func FuzzJoinBzip2(f *testing.F) {
	bzip2 := format.Compressed(format.Text(true), codec(f, "bzip2"))
	_, frame := bzip2.Start("")
	f.Add(frame(nil, []byte("line\n"), 1))
	f.Add(binary.BigEndian.AppendUint32(nil, 1<<31))
	f.Fuzz(func(t *testing.T, staged []byte) {
		if bzip2.Finish.Convert(context.Background(), io.Discard, bytes.NewReader(staged)) != nil || len(staged) == 0 {
			return
		}
		if bzip2.Finish.Convert(context.Background(), io.Discard, bytes.NewReader(staged[:len(staged)-1])) == nil {
			t.Error("a file that was cut short was joined")
		}
	})
}

func TestEmptyRunMakesNoFrame(t *testing.T) {
	for _, c := range format.Codecs {
		if _, frame := format.Compressed(format.Text(false), c).Start(""); len(frame(nil, nil, 1)) > 0 {
			t.Errorf("%s wrote an empty piece", c.Name)
		}
	}
}

func TestCodecSpellings(t *testing.T) {
	for spelling, extension := range map[string]string{
		"GZIP": ".gz", "GzipCodec": ".gz", "org.apache.hadoop.io.compress.BZip2Codec": ".bz2", "default": ".deflate", "zstd": ".zst",
		"ZStandard": ".zst", "com.hadoop.compression.lzo.LzopCodec": ".lzo", "lzo": ".lzo_deflate", "Lz4Codec": ".lz4",
	} {
		if got := codec(t, spelling).Extension; got != extension {
			t.Errorf("%s gives %s", spelling, got)
		}
	}
	if _, err := format.FindCodec("zip"); err == nil || !strings.Contains(err.Error(), "gzip, deflate") {
		t.Errorf("got %v", err)
	}
}

func TestHeaderAndText(t *testing.T) {
	var b event.Batch
	e, f := b.Append([]byte("hi"), 0), format.HeaderAndText(true)
	bare := f.Append(nil, &b, e)
	e.Time = 5
	b.SetShared("key", "value")
	b.SetHeader(e, "dc", []byte("east"))
	if got := string(f.Append(bare, &b, e)); got != "{} hi\n{key=value, timestamp=5, dc=east} hi\n" {
		t.Errorf("got %q", got)
	}
}

func TestUnknownConversion(t *testing.T) {
	if err := (format.Finish{Conversion: "later"}).Convert(t.Context(), io.Discard, nil); err == nil || !strings.Contains(err.Error(), "version") {
		t.Errorf("got %v", err)
	}
}
