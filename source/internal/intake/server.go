package intake

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"millrace/component"
	"millrace/conf"
	"millrace/internal/tlsconf"
)

// Server is a source that accepts TCP connections.
type Server struct {
	listener
	// Handle serves one connection. Its error is logged and counted.
	Handle func(*Conn) error
	// Farewell is sent to a connection over the limit, if Answers is set and TLS is not.
	// Senders that await no answer would not notice a refusal, so they are left waiting instead.
	Farewell    string
	Security    tlsconf.Settings
	TLS         *tls.Config // set by Open; nil without TLS
	IdleTimeout time.Duration

	slots    chan struct{}
	sockets  []*net.TCPListener
	refusals prometheus.Counter
}

// NewServer declares the limits on connections. idle is the default of idleTimeout.
func NewServer(o *conf.Options, idle, host string, ports ...int) *Server {
	s := &Server{IdleTimeout: o.Duration("idleTimeout", idle, time.Millisecond, "A connection that is silent this long is closed. 0 is no limit.")}
	most := o.Count("maxConnections", 1024, "The most connections that are served at once.")
	if most == 0 {
		o.Errorf("maxConnections", "must be 1 or more")
	}
	s.slots = make(chan struct{}, most)
	s.locate("tcp", host, ports...)
	return s
}

// Open binds the ports.
func (s *Server) Open(env component.Env) (err error) {
	s.refusals = env.Counter("refusals", "Connections and requests that were refused or broke off.")
	if s.TLS, err = s.Security.Load(); err != nil {
		return err
	}
	err = s.open(env, func(address string) (net.Addr, error) {
		socket, err := net.Listen("tcp", address)
		if err != nil {
			return nil, err
		}
		s.sockets = append(s.sockets, socket.(*net.TCPListener))
		return socket.Addr(), nil
	})
	if err != nil {
		s.closeSockets()
	}
	return err
}

// Probe implements component.Prober. It leaves the ports alone, which a running agent may have.
func (s *Server) Probe(context.Context) ([]string, error) { return s.Security.Describe() }

// Close implements component.Component.
func (s *Server) Close() error {
	s.closeSockets()
	return s.Queue.Close()
}

func (s *Server) closeSockets() {
	for _, socket := range s.sockets {
		_ = socket.Close() // perhaps for the second time
	}
}

// Refused logs and counts a connection or request that came to nothing.
func (s *Server) Refused(peer string, why error) {
	s.refusals.Inc()
	s.Env.Log.Warn("a sender was refused, or broke off", "peer", peer, "error", why)
}

// Run implements component.Runner.
func (s *Server) Run(ctx context.Context) {
	s.Serve(ctx, func(socket net.Listener) {
		var connections sync.WaitGroup
		for raw, err := socket.Accept(); err == nil; raw, err = socket.Accept() {
			connections.Go(func() { s.handle(ctx, raw) })
		}
		_ = socket.Close()
		connections.Wait()
	})
}

// Serve calls serve for each port. The listener keeps to the limit on connections, and fails only after ctx has ended.
func (s *Server) Serve(ctx context.Context, serve func(net.Listener)) {
	s.Queue.Run(ctx, func() {
		var ports sync.WaitGroup
		for _, socket := range s.sockets {
			ports.Go(func() { serve(&gate{socket, s, newDeadline(ctx, 0, socket.SetDeadline)}) })
		}
		ports.Wait()
	})
}

func (s *Server) handle(ctx context.Context, raw net.Conn) {
	c := &Conn{Conn: raw, reads: newDeadline(ctx, s.IdleTimeout, raw.SetReadDeadline), writes: newDeadline(ctx, s.IdleTimeout, raw.SetWriteDeadline)}
	defer func() { // last, so that a refusal is logged and counted by the time that the sender notices
		c.reads.cancel()
		c.writes.cancel()
		_ = raw.Close()
	}()
	switch err := s.Handle(c); {
	case errors.Is(err, ErrStopping) && !s.Answers:
		s.Env.Log.Error("a sender had more than a stop can take in; the rest of it is lost", "peer", raw.RemoteAddr())
	case err == nil || errors.Is(err, io.EOF) || ctx.Err() != nil:
	case errors.Is(err, os.ErrDeadlineExceeded):
		s.Env.Log.Info("closed a connection at its idleTimeout", "peer", raw.RemoteAddr())
	default:
		s.Refused(raw.RemoteAddr().String(), err)
	}
}

// Conn is a connection whose reads and writes end at the idle timeout, or soon after a stop.
type Conn struct {
	net.Conn
	reads, writes *deadline
}

func (c *Conn) Read(p []byte) (n int, err error) {
	err = c.reads.limit(func() (err error) {
		n, err = c.Conn.Read(p)
		return err
	})
	return n, err
}

func (c *Conn) Write(p []byte) (n int, err error) {
	err = c.writes.limit(func() error {
		more, err := c.Conn.Write(p[n:])
		n += more
		return err
	})
	return n, err
}

// Peer returns the sender's address.
func (c *Conn) Peer() netip.Addr { return c.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap() }
