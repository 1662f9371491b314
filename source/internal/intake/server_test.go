package intake

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"millrace/component/componenttest"
)

func newTestServer(log io.Writer, handle func(*Conn) error) *Server {
	s := &Server{Handle: handle, refusals: componenttest.Counters{}.Get("refusals", "")}
	s.Env.Log = slog.New(slog.NewTextHandler(log, nil))
	return s
}

// stopsOnClose is a connection whose sender stops the agent as soon as it is cut off.
type stopsOnClose struct {
	net.Conn
	stop func()
}

func (c stopsOnClose) Close() error {
	c.stop()
	return c.Conn.Close()
}

func TestRefusalIsLoggedBeforeTheSenderSeesIt(t *testing.T) {
	var log strings.Builder
	ctx, stop := context.WithCancel(t.Context())
	raw, _ := net.Pipe()
	newTestServer(&log, func(*Conn) error { return errors.New("not you") }).handle(ctx, stopsOnClose{raw, stop})
	if !strings.Contains(log.String(), "not you") {
		t.Errorf("the log is %q", &log)
	}
}

// throttled is a connection in a process that is held up just before its first read and its first write.
type throttled struct {
	net.Conn
	read, wrote bool
}

func holdUpOnce(done *bool) {
	if !*done {
		*done = true
		time.Sleep(sweepTime / 2)
	}
}

func (c *throttled) Read(p []byte) (int, error)  { holdUpOnce(&c.read); return c.Conn.Read(p) }
func (c *throttled) Write(p []byte) (int, error) { holdUpOnce(&c.wrote); return c.Conn.Write(p) }

func TestStopDoesNotTakeADelayForSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		stop()
		raw, sender := net.Pipe()
		heard := make(chan []byte)
		go func() {
			_, _ = io.WriteString(sender, "last words")
			answer, _ := io.ReadAll(sender)
			heard <- answer
		}()
		newTestServer(io.Discard, func(c *Conn) error {
			said, err := io.ReadAll(c)
			if string(said) != "last words" || !errors.Is(err, os.ErrDeadlineExceeded) {
				t.Errorf("read %q and %v", said, err)
			}
			_, err = io.WriteString(c, "goodbye")
			return err
		}).handle(ctx, &throttled{Conn: raw})
		if answer := <-heard; string(answer) != "goodbye" {
			t.Errorf("the sender heard %q", answer)
		}
	})
}
