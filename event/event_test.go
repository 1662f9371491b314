package event

import (
	"encoding/json"
	"errors"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

var samples = []string{
	`{"a":{"ts":1,"b":[1,{"ts":2}]},"s":"x\"y\u4e2d","ts":1709600767089}`,
	` { "ts" : "12.5" , "ts" : 2 , "a" : { } , "a" : { "b" : [ ] } } `,
	`{"t\u0073":-0.5e+10,"@timestamp":null,"a":"{\"b\":1}"}`,
	`[true,false,null,0,"中文 and a longer string\\"]`, `"{}"`, `12`, `{}`,
	"{" + strings.Repeat(`"k":0,`, maxMembers+3) + `"ts":7}`,
}

// agree compares the scanner with encoding/json, and Field with gjson.
func agree(t *testing.T, body string) {
	t.Helper()
	var b Batch
	e := b.Append([]byte(body), 0)
	err := b.CheckJSON(e)
	if errors.Is(err, ErrTooDeep) {
		return
	}
	if (err == nil) != json.Valid([]byte(body)) {
		t.Fatalf("CheckJSON(%q) = %v, but encoding/json disagrees", body, err)
	}
	for _, path := range []string{"ts", "a.ts", "a.b", "a.b.1.ts", "a.b.#", "s", "@timestamp", "0"} {
		want := ""
		if parsed := gjson.Parse(body); err == nil && (parsed.IsObject() || parsed.IsArray()) {
			want = gjson.Get(body, path).Raw
		}
		if got := string(b.Field(e, NewPath(path))); got != want {
			t.Fatalf("Field(%q, %s) = %q, want %q", body, path, got, want)
		}
	}
}

func TestScanAgreesWithOtherParsers(t *testing.T) {
	const alphabet = "{}[]\",:\\ \t\x00\x1f !#-+.0123eEtfnu\x7f\x80\xa2\xdc\xff"
	random := rand.New(rand.NewPCG(1, 1))
	for range 60_000 {
		body := []byte(samples[random.IntN(len(samples))])
		for range random.IntN(3) {
			at, c := random.IntN(len(body)), alphabet[random.IntN(len(alphabet))]
			switch random.IntN(3) {
			case 0:
				body[at] = c
			case 1:
				body = []byte(string(body[:at]) + string([]byte{c}) + string(body[at:]))
			case 2:
				body = body[:at+1]
			}
		}
		agree(t, string(body))
	}
}

func FuzzScan(f *testing.F) {
	for _, s := range samples {
		f.Add(s)
	}
	f.Fuzz(agree)
}

func TestDepthLimit(t *testing.T) {
	check := func(body string, want error) {
		t.Helper()
		var b Batch
		if got := b.CheckJSON(b.Append([]byte(body), 0)); !errors.Is(got, want) {
			t.Errorf("%.20s… gave %v, want %v", body, got, want)
		}
	}
	nest := func(pairs int) string { return strings.Repeat(`{"a":[`, pairs) + strings.Repeat("]}", pairs) }
	check(nest(MaxJSONDepth/2), nil)
	check("["+nest(MaxJSONDepth/2)+"]", ErrTooDeep)
	check(strings.Repeat("[", 16<<20), ErrTooDeep)
}

func TestReplacedBodyIsScannedAgain(t *testing.T) {
	var b Batch
	e, ts := b.Append([]byte(`{"ts":1}`), 0), NewPath("ts")
	before := string(b.Field(e, ts))
	b.SetBody(e, []byte(`{"x":0,"ts":"a\tb"}`))
	if after := string(Text(b.Field(e, ts))); before != "1" || after != "a\tb" {
		t.Errorf("got %q, then %q", before, after)
	}
}

func TestHeaders(t *testing.T) {
	var b Batch
	b.Append(nil, 0)
	b.Append(nil, 0)
	first, second := &b.Events[0], &b.Events[1]
	b.SetShared("host", "shared")
	b.SetShared("file", "f")
	b.SetHeader(first, "host", []byte("old"))
	b.SetHeader(first, "host", []byte("own"))
	b.SetHeader(first, TimeHeader, []byte("42"))
	b.DeleteHeader(second, "file")
	b.SetHeader(second, TimeHeader, []byte("noon"))

	check := func(e *Event, time int64, want map[string]string) {
		t.Helper()
		var copied Batch
		c, got := copied.Copy(&b, e), map[string]string{}
		for name, value := range copied.Headers(c) {
			got[name] += string(value)
		}
		if c.Time != time || !maps.Equal(got, want) {
			t.Errorf("got %d %v, want %d %v", c.Time, got, time, want)
		}
	}
	check(first, 42, map[string]string{"host": "own", "file": "f"})
	check(second, NoTime, map[string]string{"host": "shared", TimeHeader: "noon"})
	if value, _ := b.Header(first, TimeHeader); string(value) != "42" {
		t.Errorf("timestamp header is %q", value)
	}
}
