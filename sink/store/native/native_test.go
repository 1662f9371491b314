package native

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"millrace/sink/store/hadoopconf"
	"millrace/sink/store/internal/dfs"
)

func reply(callID uint64, class, message string) []byte {
	header := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), callID)
	if class != "" {
		header = protowire.AppendString(protowire.AppendTag(header, 4, protowire.BytesType), class)
		header = protowire.AppendString(protowire.AppendTag(header, 5, protowire.BytesType), message)
	}
	body := protowire.AppendBytes(nil, header)
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
}

func TestExceptionInReply(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		want := dfs.Exception{Class: "StandbyException", Message: strings.Repeat("é", random.IntN(300))}
		data := reply(random.Uint64(), "org.apache.hadoop.ipc."+want.Class, want.Message+"\n\tat Server.run")
		if got := exceptionIn(data); got == nil || *got != want {
			t.Fatalf("seed %d: got %v, want %v", seed, got, want)
		}
		if got := exceptionIn(data[:random.IntN(len(data))]); got != nil {
			t.Fatalf("seed %d: got %v from a cut reply", seed, got)
		}
		if got := exceptionIn(reply(random.Uint64(), "", "")); got != nil {
			t.Fatalf("seed %d: got %v from a success", seed, got)
		}
	}
}

func FuzzExceptionInReply(f *testing.F) {
	f.Add(reply(1, "java.io.IOException", "no\nstack"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if e := exceptionIn(data); e != nil && (strings.Contains(e.Message, "\n") || !strings.Contains(string(data), e.Message)) {
			t.Errorf("%q is not one line of the reply", e.Message)
		}
	})
}

// hungUp is a connection whose peer answered and closed it before the request went out.
type hungUp struct {
	net.Conn
	answer io.Reader
}

func (c hungUp) Read(p []byte) (int, error)      { return c.answer.Read(p) }
func (c hungUp) Write([]byte) (int, error)       { return 0, syscall.EPIPE }
func (c hungUp) SetReadDeadline(time.Time) error { return nil }

func TestRefusalIsHeardAfterAHangUp(t *testing.T) {
	c := &rpcConn{Conn: hungUp{answer: bytes.NewReader(reply(1, "AccessControlException", "refused"))}}
	if _, err := c.Write([]byte("request")); !errors.Is(err, syscall.EPIPE) {
		t.Errorf("got %v, want the write's own error", err)
	}
	if e := c.lastException(); e == nil || e.Message != "refused" {
		t.Errorf("got %v, want the refusal", e)
	}
}

func TestAroundDeadNode(t *testing.T) {
	check := func(replication int, size int64, wantReplication int, wantBlock int64) {
		t.Helper()
		got := aroundDeadNode(hadoopconf.Layout{Replication: replication, BlockSize: 128 << 20}, size)
		if got.Replication != wantReplication || got.BlockSize != wantBlock {
			t.Errorf("%d replicas of %d bytes: got %+v", replication, size, got)
		}
	}
	check(3, 0, 2, 128<<20)
	check(3, 128<<20+1, 2, 256<<20)
	check(5, 10<<30, 4, 1<<30)
	check(2, 1<<30, 2, 128<<20) // never down to a single copy
	check(1, 1, 1, 128<<20)
}
