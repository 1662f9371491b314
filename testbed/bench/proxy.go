package main

import (
	"bytes"
	"net"
	"time"
)

// delayingProxy passes connections to a server as if it were a round trip away, until it is closed.
func delayingProxy(server string, roundTrip time.Duration) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			upstream, err := net.Dial("tcp", server)
			if err != nil {
				_ = client.Close()
				continue
			}
			go relay(upstream, client, roundTrip/2)
			go relay(client, upstream, roundTrip/2)
		}
	}()
	return listener
}

// relay keeps many pieces in flight, so that it adds delay without limiting the rate.
func relay(to, from net.Conn, delay time.Duration) {
	type piece struct {
		data []byte
		due  time.Time
	}
	inFlight := make(chan piece, 256)
	go func() {
		defer close(inFlight)
		for buffer := make([]byte, 256<<10); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			inFlight <- piece{bytes.Clone(buffer[:n]), time.Now().Add(delay)}
		}
	}()
	for p := range inFlight {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // the other direction's read sees a failure
	}
	_ = to.Close()
}
