// Package avrorpctest is a plain Avro RPC server for tests and benchmarks.
package avrorpctest

import (
	"bytes"
	"math"
	"net"
	"sync"

	"millrace/event"
	"millrace/internal/avrorpc"
)

// Serve answers calls until socket is closed. take gets the events of one call
// at a time, and may refuse them. With a limit of zero it passes for Flume.
func Serve(socket net.Listener, limit int64, take func(*event.Batch) error) {
	var turn sync.Mutex
	for c, err := socket.Accept(); err == nil; c, err = socket.Accept() {
		go serve(c, limit, func(b *event.Batch) error {
			turn.Lock()
			defer turn.Unlock()
			return take(b)
		})
	}
}

func serve(c net.Conn, limit int64, take func(*event.Batch) error) {
	defer func() { _ = c.Close() }()
	var request bytes.Buffer
	var b event.Batch
	session, err := avrorpc.Accept(c, nil, false, limit)
	for err == nil {
		in, gone := session.Next()
		if gone != nil {
			return
		}
		request.Reset()
		b.Reset()
		_, _ = request.ReadFrom(in) // Answer meets the same error
		call, refusal := session.Parse(request.Bytes())
		if call != nil {
			if refusal = call.Decode(&b, math.MaxInt); refusal == nil {
				refusal = take(&b)
			}
		}
		err = session.Answer(refusal)
	}
}
