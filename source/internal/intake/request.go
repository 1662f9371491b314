package intake

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"
)

const (
	// Patience is how long a request waits for room. Flume's own senders wait 20 s for an answer.
	Patience = 10 * time.Second
	// MaxEvents is the most events in one request. Tiny events take far more memory than bytes.
	MaxEvents = 1 << 20

	// Any connection may hold a small request, but only a few may hold a large one.
	smallRequest, largeRequests = 1 << 20, 8
	largestRequest              = 1 << 30
)

// ErrTooLarge is wrapped by the errors for a request that is over a limit.
var ErrTooLarge = errors.New("the request is too large")

// ErrTooManyEvents is the error for a request with more than MaxEvents.
var ErrTooManyEvents = fmt.Errorf("%w: it has more than %d events; send smaller batches", ErrTooLarge, MaxEvents)

// Requests bounds the memory of the requests that a server is receiving.
type Requests struct {
	Limit    int64
	tooLarge error
	large    chan struct{}
	spare    sync.Pool
}

// NewRequests takes the size of the largest request, and the option that says so.
func NewRequests(limit int64, key string) *Requests {
	limit = min(limit, largestRequest)
	return &Requests{Limit: limit, large: make(chan struct{}, largeRequests),
		tooLarge: fmt.Errorf("%w: %s is %d bytes; send less at a time, or raise it", ErrTooLarge, key, limit)}
}

// Request gathers the bytes of one request.
type Request struct {
	Data  []byte
	of    *Requests
	large bool
}

// Begin returns an empty request. Call End when its bytes are no longer needed.
func (rs *Requests) Begin() *Request {
	if r, ok := rs.spare.Get().(*Request); ok {
		return r
	}
	return &Request{of: rs}
}

// Gather appends all that is in in. Memory is taken as bytes arrive, not as a sender promises them.
func (r *Request) Gather(in io.Reader) error {
	for {
		if len(r.Data) > smallRequest && !r.large {
			select {
			case r.of.large <- struct{}{}:
				r.large = true
			case <-time.After(Patience):
				return ErrBusy
			}
		}
		r.Data = slices.Grow(r.Data, 4<<10)
		n, err := in.Read(r.Data[len(r.Data):cap(r.Data)])
		switch r.Data = r.Data[:len(r.Data)+n]; {
		case int64(len(r.Data)) > r.of.Limit:
			return r.of.tooLarge
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
	}
}

// End gives the request's memory back.
func (r *Request) End() {
	if r.large {
		<-r.of.large
	}
	if cap(r.Data) <= 2*smallRequest {
		r.Data, r.large = r.Data[:0], false
		r.of.spare.Put(r)
	}
}
