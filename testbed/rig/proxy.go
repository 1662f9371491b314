package rig

import (
	"io"
	"net"
	"sync"
)

// Proxy stands between clients and a TCP server.
type Proxy struct {
	Address string

	socket  net.Listener
	running sync.WaitGroup
}

// Pump moves one direction of a connection. The connection ends when either of its pumps returns.
type Pump func(to io.Writer, from io.Reader)

// Copy is the Pump that changes nothing.
func Copy(to io.Writer, from io.Reader) { _, _ = io.Copy(to, from) }

// NewProxy listens on a loopback port, and passes each connection on through the two pumps.
func NewProxy(server string, requests, answers Pump) (*Proxy, error) {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{Address: socket.Addr().String(), socket: socket}
	p.running.Go(func() {
		for client, err := socket.Accept(); err == nil; client, err = socket.Accept() {
			upstream, err := net.Dial("tcp", server)
			if err != nil {
				_ = client.Close()
				continue
			}
			hangUp := func() { _, _ = client.Close(), upstream.Close() }
			p.running.Go(func() { requests(upstream, client); hangUp() })
			p.running.Go(func() { answers(client, upstream); hangUp() })
		}
	})
	return p, nil
}

// Close takes no more connections, and waits for those that are open to end.
func (p *Proxy) Close() {
	_ = p.socket.Close()
	p.running.Wait()
}
