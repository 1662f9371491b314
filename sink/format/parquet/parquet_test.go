package parquet

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	pq "github.com/parquet-go/parquet-go"

	"millrace/event"
	"millrace/sink/format"
	"millrace/sink/internal/sinktest"
	"millrace/testbed/rig"
)

// stage does what the sink does. It returns the staged file, and why events were rejected.
func stage(t testing.TB, s Settings, b *event.Batch) (staged []byte, rejected []string) {
	t.Helper()
	zone, err := time.LoadLocation("America/Chicago")
	rig.Must(t, err)
	s.Codec, s.RowGroupSize = cmp.Or(s.Codec, "snappy"), cmp.Or(s.RowGroupSize, defaultRowGroupSize)
	f, err := New(s, zone)
	rig.Must(t, err)
	header, frame := f.Start("")
	staged = slices.Clone(header)
	for events := range slices.Chunk(b.Events, 500) {
		var run []byte
		for i := range events {
			if _, err := f.Kind(context.Background(), b, &events[i]); err == nil {
				run = f.Append(run, b, &events[i])
			} else if unfit, ok := errors.AsType[format.Unfit](err); ok {
				rejected = append(rejected, unfit.Detail)
			} else {
				t.Fatal(err)
			}
		}
		staged = frame(staged, run, len(events))
	}
	return staged, rejected
}

func finish(out io.Writer, staged []byte) error {
	return format.Finish{Conversion: conversion}.Convert(context.Background(), out, bytes.NewReader(staged))
}

func write(t testing.TB, s Settings, b *event.Batch) (file []byte, rejected []string) {
	t.Helper()
	staged, rejected := stage(t, s, b)
	var out bytes.Buffer
	rig.Must(t, finish(&out, staged))
	return out.Bytes(), rejected
}

func open(t testing.TB, file []byte) *pq.File {
	t.Helper()
	f, err := pq.OpenFile(bytes.NewReader(file), int64(len(file)))
	rig.Must(t, err)
	return f
}

// asJSON puts the rows together again, from the file's own schema and levels.
func asJSON(t testing.TB, file []byte) (rows []string) {
	t.Helper()
	f := open(t, file)
	r, row := pq.NewReader(f), make([]pq.Row, 1)
	for range r.NumRows() {
		if n, err := r.ReadRows(row); n != 1 {
			t.Fatal(err)
		}
		text, err := json.Marshal(assemble(f.Root(), row[0]))
		rig.Must(t, err)
		rows = append(rows, string(text))
	}
	return rows
}

// assemble takes the values of one occurrence of c, which are ordered by leaf.
func assemble(c *pq.Column, values []pq.Value) any {
	if values[0].DefinitionLevel() < c.MaxDefinitionLevel() {
		return nil
	}
	if v := values[0]; c.Leaf() {
		return map[pq.Kind]func() any{
			pq.Boolean: func() any { return v.Boolean() }, pq.Int32: func() any { return v.Int32() }, pq.Int64: func() any { return v.Int64() },
			pq.Double: func() any { return v.Double() }, pq.ByteArray: func() any { return v.String() },
		}[v.Kind()]()
	}
	object, list := map[string]any{}, []any{}
	group := c.Columns()[0]
	if !group.Repeated() {
		for _, field := range c.Columns() {
			object[field.Name()] = assemble(field, slices.DeleteFunc(slices.Clone(values), func(v pq.Value) bool { return !holds(field, v) }))
		}
		return object
	}
	var occurrences [][]pq.Value
	for i, at := 0, 0; i < len(values) && values[0].DefinitionLevel() > c.MaxDefinitionLevel(); i++ {
		if i == 0 || values[i].Column() != values[i-1].Column() {
			at = 0
		} else if values[i].RepetitionLevel() == group.MaxRepetitionLevel() {
			at++
		}
		if at == len(occurrences) {
			occurrences = append(occurrences, nil)
		}
		occurrences[at] = append(occurrences[at], values[i])
	}
	for _, occurrence := range occurrences {
		entry := assemble(group, occurrence).(map[string]any)
		if list = append(list, entry["element"]); entry["key"] != nil {
			object[entry["key"].(string)] = entry["value"]
		}
	}
	if group.Name() == "list" {
		return list
	}
	return object
}

func holds(c *pq.Column, v pq.Value) bool {
	return c.Leaf() && c.Index() == v.Column() || slices.ContainsFunc(c.Columns(), func(c *pq.Column) bool { return holds(c, v) })
}

func firstValue(t testing.TB, file []byte) string {
	t.Helper()
	rows := make([]pq.Row, 1)
	if n, err := pq.NewReader(open(t, file)).ReadRows(rows); n != 1 {
		t.Fatal(err)
	}
	switch v := rows[0][0]; v.Kind() {
	case pq.FixedLenByteArray, pq.Int96:
		return fmt.Sprintf("%x", v.Bytes())
	case pq.Double:
		return fmt.Sprint(v.Double())
	default:
		return v.String()
	}
}

func TestValues(t *testing.T) {
	for _, c := range []struct {
		column, value, want string
		err                 error
	}{
		{"boolean", `true`, "true", nil},
		{"boolean", `"false"`, "false", nil},
		{"boolean", `1`, "", errType},
		{"tinyint", `-128`, "-128", nil},
		{"tinyint", `128`, "", errRange},
		{"int", `"12"`, "12", nil},
		{"int", `1.50e1`, "15", nil},
		{"int", `1.5`, "", errRounded},
		{"int", `"007"`, "", errType},
		{"int", `""`, "", errType},
		{"int", `null`, "<null>", nil},
		{"bigint", `-9223372036854775808`, "-9223372036854775808", nil},
		{"bigint", `9223372036854775808`, "", errRange},
		{"bigint", `1e999999`, "", errRange},
		{"float", `0.1`, "0.1", nil},
		{"float", `16777217`, "", errRounded},
		{"float", `1e39`, "", errRange},
		{"double", `0.30000000000000004`, "0.30000000000000004", nil},
		{"double", `0.10000000000000001`, "0.1", nil},
		{"double", `9007199254740993`, "", errRounded},
		{"double", `1e-400`, "", errRounded},
		{"double", `"NaN"`, "", errType},
		{"decimal(5,2)", `-1.5`, "ffff6a", nil},
		{"decimal(5,2)", `1.005`, "", errRounded},
		{"decimal(5,2)", `1000`, "", errRange},
		{"decimal(38,0)", strings.Repeat("9", 38), "4b3b4ca85a86c47a098a223fffffffff", nil},
		{"string", `"a\n\u65e5\ud83d\ude00\ufffd"`, "a\n日😀\ufffd", nil},
		{"string", `{"a": 1.0}`, `{"a": 1.0}`, nil},
		{"string", `""`, "", nil},
		{"string", `"\ud800"`, "", errText},
		{"string", "\"\xff\"", "", errText},
		{"binary", "\"\xff\"", "\xff", nil},
		{"date", `"1969-12-31"`, "-1", nil},
		{"date", `"2024-02-30"`, "", errType},
		{"date", `"2024-03-06T10:00:00Z"`, "", errType},
		{"timestamp", `1709654400.25`, "1709654400250000", nil},
		{"timestamp", `1709654400000`, "1709654400000000", nil},
		{"timestamp", `1709654400000000001`, "", errRounded},
		{"timestamp", `"2024-03-06T00:00:00.000001000+08:00"`, "1709654400000001", nil},
		{"timestamp", `"2024-03-05 10:00:00"`, "1709654400000000", nil},
		{"timestamp", `"2024-03-10 02:30:00"`, "", errSkipped},
		{"timestamp", `"2024-03-06T00:00:00.0000000001Z"`, "", errRounded},
		{"timestamp", `"0000-01-01T00:00:00Z"`, "", errRange},
		{"array<int>", `1`, "", errType},
		{"array<int>", `[1,"x"]`, "", errType},
		{"struct<a:int>", `[]`, "", errType},
		{"struct<a:int from b.1>", `{"a":1,"b":[2,3]}`, "3", nil},
		{"map<string,int>", `{"a":1,"\u0061":2}`, "", errTwice},
		{"map<string,int>", `{"\ud800":1}`, "", errText},
	} {
		file, rejected := write(t, Settings{Columns: "v " + c.column}, sinktest.Batch(`{"v":`+c.value+`}`))
		switch {
		case c.err != nil && (len(rejected) != 1 || !strings.Contains(rejected[0], c.err.Error())):
			t.Errorf("%s %s: got %q, want %v", c.column, c.value, rejected, c.err)
		case c.err == nil && len(rejected) > 0:
			t.Errorf("%s %s: %s", c.column, c.value, rejected)
		case c.err == nil && firstValue(t, file) != c.want:
			t.Errorf("%s %s: got %s, want %s", c.column, c.value, firstValue(t, file), c.want)
		}
	}
}

func TestInt96BeforeTheEpoch(t *testing.T) {
	file, _ := write(t, Settings{Columns: "v timestamp", Int96: true}, sinktest.Batch(`{"v":"1969-12-31T00:00:00.000001Z"}`))
	if got, want := firstValue(t, file), "e803000000000000"+"8b3d2500"; got != want { // 1000 ns into day 2440587
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPartsOfTheEvent(t *testing.T) {
	b := sinktest.Batch("not JSON", "")
	b.Events[0].Time = 1500
	b.SetHeader(&b.Events[0], "port", []byte("80"))
	b.SetHeader(&b.Events[0], "host", []byte("web"))
	file, rejected := write(t, Settings{Columns: "ms bigint from $time, h map<string,string> from $headers, port int from $header.port, body string from $body"}, b)
	want := []string{`{"body":"not JSON","h":{"host":"web","port":"80"},"ms":1500,"port":80}`, `{"body":"","h":{},"ms":null,"port":null}`}
	if got := asJSON(t, file); !slices.Equal(got, want) || rejected != nil {
		t.Errorf("got %s, rejected %s", got, rejected)
	}
	if _, rejected := write(t, Settings{Columns: "a int"}, sinktest.Batch(`{"a":1`, `"a"`, ``, `{}`)); len(rejected) != 3 {
		t.Errorf("rejected %q, want the three bodies that have no fields", rejected)
	}
}

func TestColumnsOfOneObject(t *testing.T) {
	file, _ := write(t, Settings{Columns: "x int from o.x, y int from o.0"}, sinktest.Batch(`{"o":{"0":2,"\u0078":1,"x":3}}`, `{"o":[4]}`, `{"o":5}`, `{}`))
	want := []string{`{"x":1,"y":2}`, `{"x":null,"y":4}`, `{"x":null,"y":null}`, `{"x":null,"y":null}`}
	if got := asJSON(t, file); !slices.Equal(got, want) {
		t.Errorf("got %s", got)
	}
}

func TestNumbersHaveNoLength(t *testing.T) {
	file, _ := write(t, Settings{Columns: "a bigint, b array<int>"}, sinktest.Batch(`{}`))
	var merged bytes.Buffer
	rig.Must(t, Merge(&merged, fileOf("part", file)))
	for _, data := range [][]byte{file, merged.Bytes()} {
		for _, element := range open(t, data).Metadata().Schema {
			if element.TypeLength.Valid {
				t.Errorf("%s has a length, which Hive cannot read", element.Name)
			}
		}
	}
}

// randomType returns a type, and a maker of its values as encoding/json would write them.
func randomType(random *rand.Rand, depth int) (string, func() any) {
	nullable := func(value func() any) func() any {
		return func() any {
			if random.IntN(6) == 0 {
				return nil
			}
			return value()
		}
	}
	choice := random.IntN(4 + min(depth, 1)*5)
	if choice < 4 {
		return []string{"bigint", "string", "double", "boolean"}[choice], nullable([]func() any{
			func() any { return int64(random.Uint64()) },
			func() any { return fmt.Sprintf("\"日<%x", random.IntN(1<<random.IntN(30))) },
			func() any { return random.NormFloat64() },
			func() any { return random.IntN(2) == 0 },
		}[choice])
	}
	first, makeFirst := randomType(random, depth-1)
	switch choice {
	case 4, 5:
		return "array<" + first + ">", nullable(func() any {
			list := make([]any, random.IntN(4))
			for i := range list {
				list[i] = makeFirst()
			}
			return list
		})
	case 6:
		return "map<string," + first + ">", nullable(func() any {
			entries := map[string]any{}
			for range random.IntN(3) {
				entries[fmt.Sprint("<", random.IntN(9))] = makeFirst()
			}
			return entries
		})
	}
	second, makeSecond := randomType(random, depth-1)
	return "struct<z:" + first + ", a:" + second + ">", nullable(func() any { return map[string]any{"z": makeFirst(), "a": makeSecond()} })
}

func fileOf(name string, data []byte) File {
	return File{name, bytes.NewReader(data), int64(len(data))}
}

func TestRandomRowsComeBackAlsoWhenMerged(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		dataType, value := randomType(random, 4)
		s := Settings{Columns: "v " + dataType + ", id int", Codec: []string{"snappy", "gzip", "zstd", "lz4"}[seed%4], RowGroupSize: 20_000}
		var all []string
		var files []File
		for _, count := range []int{1, 1100} {
			var bodies []string
			for id := range count {
				body, err := json.Marshal(map[string]any{"v": value(), "id": id})
				rig.Must(t, err)
				bodies = append(bodies, string(body))
			}
			file, rejected := write(t, s, sinktest.Batch(bodies...))
			if got := asJSON(t, file); !slices.Equal(got, bodies) {
				t.Fatalf("seed %d, %s: rejected %.200q; got %.400s, want %.400s", seed, dataType, rejected, fmt.Sprint(got), fmt.Sprint(bodies))
			}
			all, files = append(all, bodies...), append(files, fileOf("part", file))
		}
		var merged bytes.Buffer
		rig.Must(t, Merge(&merged, files...))
		got, err := Inspect(fileOf("merged", merged.Bytes()))
		rig.Must(t, err)
		first, err := Inspect(files[0])
		rig.Must(t, err)
		groups := open(t, merged.Bytes()).Metadata().RowGroups
		if got != (Info{int64(len(all)), first.Schema}) || !slices.Equal(asJSON(t, merged.Bytes()), all) ||
			len(groups) != 1 || groups[0].Columns[0].MetaData.Codec != codecs[s.Codec].CompressionCodec() {
			t.Fatalf("seed %d, %s: the merged file differs: %v in %d groups", seed, dataType, got, len(groups))
		}
	}
}

func TestRowGroupsAreBounded(t *testing.T) {
	const size = 100_000
	random := rand.New(rand.NewPCG(1, 0))
	var bodies []string
	for range 50_000 {
		bodies = append(bodies, fmt.Sprintf(`{"id":"%x"}`, random.Uint64()))
	}
	file, _ := write(t, Settings{Columns: "id string", RowGroupSize: size}, sinktest.Batch(bodies...))
	for _, group := range open(t, file).Metadata().RowGroups {
		if group.TotalCompressedSize > 2*size {
			t.Errorf("a row group has %d bytes", group.TotalCompressedSize)
		}
	}
	if !slices.Equal(asJSON(t, file), bodies) { // each group outgrows its dictionary
		t.Error("the rows differ")
	}
}

func TestMergeRefuses(t *testing.T) {
	with := func(columns string) File {
		file, _ := write(t, Settings{Columns: columns}, sinktest.Batch(`{"a":1}`))
		return fileOf(columns, file)
	}
	for _, other := range []string{"a decimal(5,1)", "b decimal(5,2)", "a decimal(5,2), b int"} {
		var out bytes.Buffer
		if err := Merge(&out, with("a decimal(5,2)"), with(other)); !errors.Is(err, ErrSchemasDiffer) || !strings.Contains(err.Error(), other) || out.Len() > 0 {
			t.Errorf("%s: got %v and %d bytes", other, err, out.Len())
		}
	}
	cut := with("a int")
	cut.Size--
	rotten, _ := write(t, Settings{Columns: "a binary"}, sinktest.Batch(`{"a":"needle"}`))
	for _, bad := range []File{cut, fileOf("empty", nil), fileOf("rotten", bytes.ReplaceAll(rotten, []byte("needle"), []byte("noodle")))} {
		if err := Merge(io.Discard, bad); err == nil || !strings.Contains(err.Error(), bad.Name) {
			t.Errorf("%s: got %v", bad.Name, err)
		}
	}
}

func TestDamageIsAnError(t *testing.T) {
	staged, _ := stage(t, Settings{Columns: DefaultColumns}, sinktest.Batch("one", "two"))
	for i := range staged {
		damaged := slices.Clone(staged)
		if damaged[i] ^= 0x40; finish(io.Discard, damaged) == nil {
			t.Errorf("a change of byte %d went unnoticed", i)
		}
	}
	if finish(io.Discard, staged[:len(staged)-1]) == nil {
		t.Error("a cut went unnoticed")
	}
}

func FuzzEntries(f *testing.F) {
	l, err := Settings{Columns: "a array<int>, b string", Codec: "snappy"}.layout()
	rig.Must(f, err)
	f.Add([]byte{0, 0, 3, 4, 1, 0, 0, 0, 1, 0, 1, 1, 'x'})
	f.Fuzz(func(t *testing.T, run []byte) {
		leaves := newLeafValues(l.schema())
		if err := leaves.read(run); err == nil && 3*(len(leaves[0].values)+len(leaves[1].values)) > len(run) {
			t.Errorf("%d bytes gave %v", len(run), leaves)
		}
	})
}
