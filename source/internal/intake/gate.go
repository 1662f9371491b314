package intake

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"
)

// gate is a listener that limits its connections.
type gate struct {
	*net.TCPListener
	server  *Server
	accepts *deadline
}

func (g *gate) Accept() (net.Conn, error) {
	s := g.server
	for {
		var c *net.TCPConn
		err := g.accepts.limit(func() (err error) {
			c, err = g.AcceptTCP()
			return err
		})
		if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, net.ErrClosed) {
			return nil, net.ErrClosed
		} else if err != nil {
			s.Env.Log.Error("cannot accept a connection; raise the limit on open files, or lower maxConnections", "error", err)
			time.Sleep(errorPause)
		} else if g.admit(c) {
			return &admitted{c, sync.OnceFunc(func() { <-s.slots })}, nil
		}
	}
}

func (g *gate) admit(c *net.TCPConn) bool {
	s := g.server
	select {
	case s.slots <- struct{}{}:
		return true
	default:
	}
	full := fmt.Errorf("%d connections are open; raise maxConnections", cap(s.slots))
	if !s.Answers {
		s.Env.Log.Warn("new connections have to wait", "error", full)
		s.slots <- struct{}{}
		return true
	}
	s.Refused(c.RemoteAddr().String(), full)
	if s.TLS == nil && s.Farewell != "" {
		_, _ = io.WriteString(c, s.Farewell) // a new socket has room, so this needs no deadline
		_ = c.CloseWrite()
		// To close with input unread would reset the connection, and the farewell with it.
		_ = c.SetReadDeadline(time.Now().Add(10 * time.Millisecond))
		_, _ = io.Copy(io.Discard, c)
	}
	_ = c.Close()
	return false
}

type admitted struct {
	*net.TCPConn
	leave func()
}

func (a *admitted) Close() error {
	a.leave()
	return a.TCPConn.Close()
}
