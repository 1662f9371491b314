package intake

import (
	"bytes"
	"errors"
	"testing"
	"testing/synctest"
)

func TestOnlyAFewRequestsAreLarge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		requests := NewRequests(4*smallRequest, "key")
		gather := func(size int, want error) *Request {
			t.Helper()
			r := requests.Begin()
			if err := r.Gather(bytes.NewReader(make([]byte, size))); !errors.Is(err, want) || err == nil && len(r.Data) != size {
				t.Fatalf("%d bytes: got %d and %v, want %v", size, len(r.Data), err, want)
			}
			return r
		}
		gather(4*smallRequest+1, ErrTooLarge).End()
		var last *Request
		for range largeRequests {
			last = gather(2*smallRequest, nil)
		}
		gather(smallRequest, nil).End()
		gather(2*smallRequest, ErrBusy).End()
		last.End()
		gather(4*smallRequest, nil)
	})
}
