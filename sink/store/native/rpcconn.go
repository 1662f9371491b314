package native

import (
	"io"
	"net"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"millrace/sink/store/internal/dfs"
)

// Enough for a SASL offer, and for an exception with its stack trace.
const maxOverheard = 16 << 10

// rpcConn overhears a NameNode's replies for two things that the library keeps
// to itself: the protection that the NameNode asks for, and the text of its
// refusals, which would otherwise read "unexpected sequence number".
type rpcConn struct {
	net.Conn
	closed atomic.Bool

	mu        sync.Mutex // the library renews leases from its own goroutine
	offer     []byte     // the start of the first reply
	reply     []byte     // the start of the latest reply
	requested bool       // a request has gone out since the last read
}

func (c *rpcConn) Write(p []byte) (int, error) {
	c.mu.Lock()
	c.requested = true
	c.mu.Unlock()
	n, err := c.Conn.Write(p)
	if err != nil && c.SetReadDeadline(time.Now().Add(100*time.Millisecond)) == nil {
		// A NameNode that refuses a handshake hangs up at once. Its reason has arrived already.
		_, _ = io.CopyN(io.Discard, c, maxOverheard)
	}
	return n, err
}

func (c *rpcConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.requested {
		if c.offer == nil {
			c.offer, c.reply = c.reply, nil
		}
		c.reply, c.requested = c.reply[:0], false
	}
	c.reply = append(c.reply, p[:min(n, maxOverheard-len(c.reply))]...)
	return n, err
}

func (c *rpcConn) Close() error {
	c.closed.Store(true)
	return c.Conn.Close()
}

// A secure NameNode's offer holds a DIGEST-MD5 challenge that lists hadoop.rpc.protection.
var protectedQOP = regexp.MustCompile(`qop="[^"]*auth-(int|conf)`)

func (c *rpcConn) wantsProtection() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return protectedQOP.Match(c.offer)
}

func (c *rpcConn) lastException() *dfs.Exception {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.requested {
		return nil
	}
	return exceptionIn(c.reply)
}

// exceptionIn reads a reply's four-byte length and its RpcResponseHeaderProto.
// It returns nil for a success, and for anything that it cannot read.
func exceptionIn(reply []byte) *dfs.Exception {
	const classField, messageField = 4, 5
	header, _ := protowire.ConsumeBytes(reply[min(4, len(reply)):])
	var class, message string
	for len(header) > 0 {
		field, _, size := protowire.ConsumeField(header)
		if size < 0 {
			return nil
		}
		switch value := header[1:size]; field { // small field numbers have one-byte tags
		case classField:
			class, _ = protowire.ConsumeString(value)
		case messageField:
			message, _ = protowire.ConsumeString(value)
		}
		header = header[size:]
	}
	if class == "" {
		return nil
	}
	return dfs.NewException(class, message)
}
