package event

import (
	"maps"
	"testing"
)

func TestCopyOriginal(t *testing.T) {
	var b, out Batch
	b.SetShared("file", "a.log")
	b.SetHeader(b.Append([]byte("as read"), 7), "kept", []byte("1"))
	b.Remember()
	e := &b.Events[0]
	b.SetBody(e, []byte("edited"))
	b.SetShared("file", "other")
	b.DeleteHeader(e, "kept")
	e.Time = 5

	got, remembered := out.CopyOriginal(&b, e)
	if !remembered || string(out.Body(got)) != "as read" || got.Offset != 7 || !maps.Equal(out.HeaderMap(got), map[string]string{"file": "a.log", "kept": "1"}) {
		t.Errorf("got %q, %v, %v", out.Body(got), out.HeaderMap(got), remembered)
	}
	if got, remembered = out.CopyOriginal(&b, b.Append([]byte("later"), 0)); remembered || string(out.Body(got)) != "later" {
		t.Errorf("got %q, %v", out.Body(got), remembered)
	}
}
