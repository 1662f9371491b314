package jsonedit

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"millrace/event"
	"millrace/testbed/rig"
)

func apply(body string, edits ...Edit) (string, error) {
	var b event.Batch
	e := b.Append([]byte(body), 0)
	err := new(Editor).Apply(&b, e, edits...)
	return string(b.Body(e)), err
}

func TestOtherBytesStay(t *testing.T) {
	check := func(body, changes, want string) {
		t.Helper()
		var edits []Edit
		for change := range strings.FieldsSeq(changes) {
			name, value, set := strings.Cut(change, "=")
			path, err := ParsePath(name)
			rig.Must(t, err)
			if edits = append(edits, Edit{Path: path}); set {
				edits[len(edits)-1].Value = []byte(value)
			}
		}
		got, err := apply(body, edits...)
		if err != nil && got == body {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s with %s:\n got %s\nwant %s", body, changes, got, want)
		}
	}
	check(` { "z" : 18446744073709551617 , "p":1.10, "s":"\u00e9" } `, `p=2 a=3`, ` { "z" : 18446744073709551617 , "p":2, "s":"\u00e9","a":3 } `)
	check(`{ }`, `a.b=1 a.c=2`, `{"a":{"b":1,"c":2} }`)
	check(`{"a":null}`, `a.b=1`, `{"a":{"b":1}}`)
	check(`{"a":1, "b":2, "c":3}`, `a`, `{"b":2, "c":3}`)
	check(`{"a":1, "b":2, "c":3}`, `b c`, `{"a":1}`)
	check(`{"a":1}`, `a.b x.y a`, `{}`)
	check(`{"p":1,"q":0,"\u0070":2}`, `p=9`, `{"p":9,"q":0,"\u0070":9}`)
	check(`{"p":1,"q":0,"p":2}`, `p`, `{"q":0}`)
	check(`{"l":[1,{"a":"}\"]"},3]}`, `l.1.a=0 l.0`, `{"l":[{"a":0},3]}`)
	check(`{"a.b":1,"@this":2,"*":3}`, `a\.b=4 @this=5 \*`, `{"a.b":4,"@this":5}`)
	check(`{"a":1}`, `b=1 a.b=2`, `cannot set a.b: the value that would hold "b" is not an object`)
	check(`[1]`, `5=1`, `cannot set 5: the array has no element "5"`)
	check(`{"a":1`, `a=2`, event.ErrNotJSON.Error())
}

func TestBadPaths(t *testing.T) {
	for _, text := range []string{"", ".", "a.", "a..b", "a.*", "a.#.b", "a[0]", `a\`} {
		if path, err := ParsePath(text); err == nil {
			t.Errorf("%q gave %v", text, path)
		}
	}
}

func decode(t *testing.T, text string) (value any) {
	d := json.NewDecoder(strings.NewReader(text))
	if d.UseNumber(); !json.Valid([]byte(text)) || d.Decode(&value) != nil {
		t.Fatalf("not JSON: %s", text)
	}
	return value
}

// model makes an edit to a decoded value.
func model(value any, keys []string, replacement any, set bool) (_ any, ok bool) {
	if len(keys) == 0 {
		return replacement, true
	}
	if value == nil && set {
		value = map[string]any{}
	}
	switch v := value.(type) {
	case map[string]any:
		if _, has := v[keys[0]]; !set && (!has || len(keys) == 1) {
			delete(v, keys[0])
			return v, true
		}
		v[keys[0]], ok = model(v[keys[0]], keys[1:], replacement, set)
		return v, ok
	case []any:
		if i, _ := strconv.Atoi(keys[0]); strconv.Itoa(i) == keys[0] && i >= 0 && i < len(v) {
			if !set && len(keys) == 1 {
				return slices.Delete(v, i, i+1), true
			}
			v[i], ok = model(v[i], keys[1:], replacement, set)
			return v, ok
		}
	}
	return value, !set
}

func agreesWithModel(t *testing.T, body string, edits ...Edit) {
	want, possible := decode(t, body), true
	for _, edit := range edits {
		var replacement any
		if edit.Value != nil {
			replacement = decode(t, string(edit.Value))
		}
		if possible {
			want, possible = model(want, edit.Path.keys, replacement, edit.Value != nil)
		}
	}
	got, err := apply(body, edits...)
	if (err == nil) != possible || possible && !reflect.DeepEqual(decode(t, got), want) || !possible && got != body {
		t.Fatalf("%s with %q gave %s, %v; want %v", body, edits, got, err, want)
	}
}

func TestRandomEditsAgreeWithAModel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	keys := []string{"a", "0", "1", `"}\`, "a.b", "键", "@ugly", "", "#"}
	var value func(depth int) any
	value = func(depth int) any {
		list, object := []any{}, map[string]any{}
		for range random.IntN(4) * min(depth, 1) {
			list, object[keys[random.IntN(len(keys))]] = append(list, value(depth-1)), value(depth-1)
		}
		return []any{object, object, object, list, nil, true, json.Number("1.10"), `,:]"\`}[random.IntN(8)]
	}
	for range 10_000 {
		var edits []Edit
		for range 1 + random.IntN(3) {
			path := []string{keys[random.IntN(len(keys))], keys[random.IntN(3)], keys[random.IntN(3)]}
			edit := Edit{Path: PathOf(path[:1+random.IntN(3)]...)}
			if random.IntN(2) == 0 {
				edit.Value, _ = json.Marshal(value(1))
			}
			edits = append(edits, edit)
		}
		body, _ := json.Marshal(value(3))
		if random.IntN(2) == 0 {
			body, _ = json.MarshalIndent(json.RawMessage(body), " ", "\t")
		}
		agreesWithModel(t, string(body), edits...)
	}
}

func FuzzApply(f *testing.F) {
	f.Add(`{"a":{"b":[1,2]},"c":"\""}`, "a.b.1", "x\n", false)
	f.Add(` {"a":1,"a":{"b":2}} `, `a.b`, "", true)
	f.Fuzz(func(t *testing.T, body, name, text string, remove bool) {
		path, err := ParsePath(name)
		if err != nil {
			return
		}
		edit := Edit{path, AppendString(nil, text)}
		if utf8.ValidString(text) && decode(t, string(edit.Value)) != text {
			t.Fatalf("%q became %s", text, edit.Value)
		}
		if remove {
			edit.Value = nil
		}
		got, err := apply(body, edit)
		if err != nil && got != body || err == nil && !json.Valid([]byte(got)) || err == nil && !bytes.Contains([]byte(got), edit.Value) {
			t.Fatalf("got %s, %v", got, err)
		}
		// The model cannot hold repeated keys, and encoding it again removes them.
		if err == nil && utf8.ValidString(name) {
			plain, _ := json.Marshal(decode(t, body))
			agreesWithModel(t, string(plain), edit)
		}
	})
}
