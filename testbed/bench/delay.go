package main

import (
	"bytes"
	"io"
	"time"
)

// delayed is a rig.Pump that keeps many pieces in flight, so that it adds delay without limiting the rate.
func delayed(to io.Writer, from io.Reader) {
	const delay = 10 * time.Millisecond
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
}
