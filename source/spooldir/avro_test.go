package spooldir

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hamba/avro/v2"
	"github.com/hamba/avro/v2/ocf"

	"millrace/event"
	"millrace/internal/fsys"
	"millrace/source/internal/sourcetest"
	"millrace/testbed/rig"
)

const nodeSchema = `{"type":"record","name":"Node","fields":[{"name":"text","type":"string"},{"name":"sizes","type":{"type":"map","values":{"type":"array","items":"double"}}},` +
	`{"name":"id","type":{"type":"fixed","name":"ID","size":2}},{"name":"ok","type":"boolean"},{"name":"share","type":"float"},{"name":"next","type":["null","Node"]}]}`

type node struct {
	Text  string               `avro:"text"`
	Sizes map[string][]float64 `avro:"sizes"`
	ID    [2]byte              `avro:"id"`
	OK    bool                 `avro:"ok"`
	Share float32              `avro:"share"`
	Next  *node                `avro:"next"`
}

// avroFile returns a file with three datums to a block, and those datums.
func avroFile(t testing.TB, random *rand.Rand, codec ocf.CodecName, count, size int) (file []byte, datums []string) {
	var out bytes.Buffer
	schema := avro.MustParse(nodeSchema)
	encoder, err := ocf.NewEncoderWithSchema(schema, &out, ocf.WithCodec(codec), ocf.WithBlockLength(3))
	rig.Must(t, err)
	for range count {
		var n *node
		for range 1 + random.IntN(3) {
			n = &node{Text: strings.Repeat("t", random.IntN(size)), Sizes: map[string][]float64{"k": make([]float64, random.IntN(4))}, Share: random.Float32(), Next: n}
		}
		datum, err := avro.Marshal(schema, n)
		rig.Must(t, err)
		rig.Must(t, encoder.Encode(n))
		datums = append(datums, string(datum))
	}
	rig.Must(t, encoder.Close())
	return out.Bytes(), datums
}

func bodies(events []string) []string {
	for i, text := range events {
		if text[0] == '!' {
			events[i], _, _ = strings.Cut(text, " ")
		} else {
			_, events[i], _ = strings.Cut(text, "] ")
		}
	}
	return events
}

func TestAvroDatumsAcrossACrash(t *testing.T) {
	for i, codec := range []ocf.CodecName{ocf.Null, ocf.Deflate, ocf.Snappy, ocf.ZStandard} {
		file, want := avroFile(t, rand.New(rand.NewPCG(uint64(i), 0)), codec, 200, 10_000)
		s := newSpool(t).put("a", string(file))
		got := s.start("deserializer=AVRO").Take(1)
		if s.Next() == nil {
			t.Fatal("the file was one batch")
		}
		s.Crash()
		if got = bodies(append(got, s.start("deserializer=AVRO").Take(999)...)); !slices.Equal(got, want) {
			t.Errorf("%s: got %d datums", codec, len(got))
		}
	}
}

func TestDamageCostsOneBlock(t *testing.T) {
	file, datums := avroFile(t, rand.New(rand.NewPCG(1, 0)), ocf.Null, 9, 10)
	file[bytes.Index(file, []byte(datums[3]))] = 0xFF
	s := newSpool(t).put("a", string(file)).put("b", "not Avro").start("deserializer=AVRO", "deletePolicy=immediate")
	if got, want := bodies(s.Take(99)), slices.Concat(datums[:3], datums[6:], []string{"!invalid_avro", "!invalid_avro"}); !slices.Equal(got, want) {
		t.Errorf(" got %q\nwant %q", got, want)
	}
	s.holds("a.COMPLETED", "b.COMPLETED")
}

func FuzzAvroFile(f *testing.F) {
	for _, codec := range []ocf.CodecName{ocf.Null, ocf.Snappy} {
		data, _ := avroFile(f, rand.New(rand.NewPCG(1, 0)), codec, 4, 5)
		f.Add(data)
	}
	f.Add(encodeTracker("/a", 5))
	built, _ := sourcetest.Build("spooldir", "deserializer=AVRO")
	f.Fuzz(func(t *testing.T, data []byte) {
		in := &file{File: inMemory{Reader: bytes.NewReader(data)}, stamp: stamp{size: int64(len(data))}, finished: true}
		_, _, _ = readTracker(in) // it must return
		for !in.Done {
			before := in.Offset
			if err := in.advance(built.(*spooler).deserializer, new(event.Batch)); err != nil || in.Offset <= before && !in.Done {
				t.Fatalf("stalled at %d: %v", before, err)
			}
		}
	})
}

type inMemory struct {
	fsys.File
	*bytes.Reader
}

func (m inMemory) ReadAt(p []byte, offset int64) (int, error) { return m.Reader.ReadAt(p, offset) }
