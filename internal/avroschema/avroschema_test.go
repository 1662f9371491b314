package avroschema

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"millrace/internal/avrobin"
)

const list = `{"type":"record","name":"a.Node","fields":[{"name":"next","type":["null","Node"]}]}`

func TestCheck(t *testing.T) {
	check := func(schema, data string, fits bool) {
		t.Helper()
		s, err := Parse([]byte(schema))
		if err != nil {
			t.Fatalf("%s: %v", schema, err)
		}
		if err := s.Check([]byte(data)); (err == nil) != fits {
			t.Errorf("%s with %.20q: %v", schema, data, err)
		}
	}
	check(`"boolean"`, "\x01", true)
	check(`"boolean"`, "\x02", false)
	check(`"boolean"`, "\x81\x00", false)
	check(`"int"`, "\xff\xff\xff\xff\x0f", true)
	check(`"int"`, "\xff\xff\xff\xff\x1f", false)
	check(`{"type":"long","logicalType":"timestamp-millis"}`, "\xff\xff\xff\xff\x1f", true)
	check(`"string"`, "\x01", false)
	check(`{"type":"enum","name":"E","symbols":["A"]}`, "\x02", false)
	check(`["null","string"]`, "\x04", false)
	check(list, "\x02\x02\x00", true)
	check(list, strings.Repeat("\x02", 100_000)+"\x00", false)
	check(`{"type":"array","items":"null"}`, "\xfe\xff\xff\xff\xff\xff\xff\x7f\x00", false)
	check(`{"type":"record","name":"Endless","fields":[{"name":"x","type":"Endless"}]}`, "", false)
}

func TestBadSchemas(t *testing.T) {
	for _, schema := range []string{
		``, `string`, `"text"`, `5`, `{}`, `{"type":"array"}`, `["int","int"]`, `[["int"]]`, `[{"type":"map","values":"int"},{"type":"map","values":"long"}]`,
		`{"type":"record","name":"R"}`, `{"type":"fixed","name":"F","size":1.5}`, `{"type":"enum","name":"int","symbols":[]}`,
		`{"type":"record","name":"R","fields":[{"name":"x","type":"int"},{"name":"x","type":"int"}]}`, `"int"` + strings.Repeat(" ", MaxSize),
	} {
		if _, err := Parse([]byte(schema)); err == nil {
			t.Errorf("accepted %.80s", schema)
		}
	}
}

// randomValue returns a schema and a value of it, which is never empty.
func randomValue(random *rand.Rand, depth int) (schema string, value []byte) {
	name := fmt.Sprint("N", random.Uint64())
	if depth == 0 {
		i := random.IntN(5)
		return []string{`"long"`, `"bytes"`, `"double"`, `{"type":"fixed","name":"` + name + `","size":3}`, `["null","boolean"]`}[i],
			[][]byte{avrobin.AppendLong(nil, random.Int64()), avrobin.AppendBytes(nil, name), make([]byte, 8), []byte("abc"), {2, 1}}[i]
	}
	schema, value = randomValue(random, random.IntN(depth))
	switch random.IntN(3) {
	case 0:
		return `{"type":"array","items":` + schema + `}`, fmt.Appendf(nil, "\x04%s%s\x00", value, value)
	case 1:
		return `{"type":"map","values":` + schema + `}`, fmt.Appendf(nil, "\x02\x02k%s\x00", value)
	}
	second, more := randomValue(random, depth-1)
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[{"name":"a","type":%s},{"name":"b","type":%s}]}`, name, schema, second), append(value, more...)
}

func TestOnlyTheWholeValueFits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		text, value := randomValue(random, 5)
		s, err := Parse([]byte(text))
		if err != nil || s.Check(value) != nil || s.Check(value[:random.IntN(len(value))]) == nil || s.Check(append(value, 0)) == nil {
			t.Fatalf("%s with %q: %v", text, value, err)
		}
	}
}

func FuzzCheck(f *testing.F) {
	f.Add([]byte(list), []byte{2, 0})
	text, value := randomValue(rand.New(rand.NewPCG(1, 2)), 3)
	f.Add([]byte(text), value)
	f.Fuzz(func(t *testing.T, text, value []byte) {
		if s, err := Parse(text); err == nil && s.Check(value) == nil && s.Check(append(value, 0)) == nil {
			t.Errorf("%q fits with and without a further byte", value)
		}
	})
}
