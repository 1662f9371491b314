package avro

import (
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"millrace/event"
	"millrace/internal/avrorpc/avrorpctest"
	"millrace/sink"
	"millrace/sink/internal/sinktest"
	"millrace/testbed/rig"
)

// server notes each call that it takes, as its bodies joined. It refuses the call with the given number.
type server struct {
	limit  int64
	refuse int

	mu     sync.Mutex
	number int
	calls  []string
}

func (s *server) sink(t *testing.T, keys ...string) sink.Sink {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	go avrorpctest.Serve(socket, s.limit, s.take)
	_, port, _ := net.SplitHostPort(socket.Addr().String())
	return sinktest.Open(t, io.Discard, "avro", append(keys, "hostname = 127.0.0.1", "port = "+port)...)
}

func (s *server) take(b *event.Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.number++; s.number == s.refuse {
		return errors.New("not now")
	}
	s.calls = append(s.calls, string(b.Data))
	return nil
}

func (s *server) expect(t *testing.T, want ...string) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.calls, want) {
		t.Errorf("got the calls %q, want %q", s.calls, want)
	}
}

func TestFlumeGetsSmallCallsOnce(t *testing.T) {
	flume := &server{refuse: 2}
	s, b := flume.sink(t, "batch-size = 2"), sinktest.Batch("a", "b", "c", "d", "e")
	if err := sinktest.Write(t, s, b); !errors.Is(err, sink.ErrUnavailable) || !strings.Contains(err.Error(), "not now") {
		t.Error(err)
	}
	if err := sinktest.Write(t, s, b); err != nil {
		t.Error(err)
	}
	flume.expect(t, "ab", "cd", "e")
}

func TestCallsFitTheServersLimit(t *testing.T) {
	peer, half := &server{limit: 100}, strings.Repeat("h", 40)
	b := sinktest.Batch("a", "b", half, half, strings.Repeat("x", 100), "c")
	if err := sinktest.Write(t, peer.sink(t, "batch-size = 1"), b); err != nil || len(b.Rejects) != 1 || b.Rejects[0].Reason != "too_large" {
		t.Error(err, b.Rejects)
	}
	peer.expect(t, "ab"+half, half, "c")
}

func TestSilentServerIsUnavailable(t *testing.T) {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err)
	defer func() { _ = socket.Close() }()
	_, port, _ := net.SplitHostPort(socket.Addr().String())
	s := sinktest.Open(t, io.Discard, "avro", "hostname = 127.0.0.1", "port = "+port, "connect-timeout = 1000")
	if err := sinktest.Write(t, s, sinktest.Batch("a")); !errors.Is(err, sink.ErrUnavailable) || !strings.Contains(err.Error(), "no answer") {
		t.Error(err)
	}
}
