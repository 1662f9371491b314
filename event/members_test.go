package event

import (
	"bytes"
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

func FuzzMembers(f *testing.F) {
	for _, seed := range []string{`{}`, `[ ]`, `[1]`, `{"a":1}`, `[1 , "]" ,[[],{"b":"\"}"}],null ]`, `{ "a\u0062" : -1e3 , "":{"c":[1,2]} }`, `{"a`, `[,]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if text = bytes.TrimSpace(text); len(text) == 0 || text[0] != '{' && text[0] != '[' {
			return
		}
		var got, want bytes.Buffer
		for key, value := range Members(text) { // on any input, it must end without a panic
			got.WriteString(string(key) + "=" + string(value) + "\n")
		}
		if !json.Valid(text) || !utf8.Valid(text) {
			return
		}
		gjson.ParseBytes(text).ForEach(func(key, value gjson.Result) bool {
			want.WriteString(key.Str + "=" + value.Raw + "\n")
			return true
		})
		if got.String() != want.String() {
			t.Fatalf("got\n%swant\n%s", &got, &want)
		}
	})
}
