//go:build testbed

package e2e

import (
	"io"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"testing"

	"millrace/testbed/rig"
)

type proxy struct {
	address string
	cuts    atomic.Int64
}

// cuttingProxy passes connections to a server, and drops one in so many answers, with its connection.
// The call has then taken effect, and its caller sees an error.
func cuttingProxy(t *testing.T, server string, oneIn int) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	p := &proxy{address: listener.Addr().String()}
	serve := func(client net.Conn) {
		defer func() { _ = client.Close() }()
		upstream, err := net.Dial("tcp", server)
		if err != nil {
			return
		}
		go func() {
			_, _ = io.Copy(upstream, client)
			_ = upstream.Close()
		}()
		for answer := make([]byte, 64<<10); ; {
			n, err := upstream.Read(answer)
			if err != nil {
				return
			}
			if rand.IntN(oneIn) == 0 {
				p.cuts.Add(1)
				return
			}
			_, _ = client.Write(answer[:n])
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go serve(client)
		}
	}()
	return p
}
