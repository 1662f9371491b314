package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"

	"millrace/component"
)

// Client talks to the agent that runs on a state directory.
type Client struct{ StateDir string }

// ErrNotRunning is a Client's error when no agent answers.
var ErrNotRunning = errors.New("no agent is running")

// Status asks the agent how it is doing.
func (c Client) Status(ctx context.Context) (status Status, err error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	err = c.call(ctx, http.MethodGet, "/status", func(in *json.Decoder) error { return in.Decode(&status) })
	if errors.Is(err, context.DeadlineExceeded) {
		err = component.WithRemedy(fmt.Errorf("the agent on %s does not answer", c.StateDir),
			"see whether the process named in %s/lock is suspended, or waits for a disk", c.StateDir)
	}
	return status, err
}

// Tap calls use with samples of a stage, at most perSecond of them, until it returns an error or the agent stops.
func (c Client) Tap(ctx context.Context, stage string, perSecond int, use func(Sample) error) error {
	query := url.Values{"stage": {stage}, "rate": {strconv.Itoa(perSecond)}}
	return c.call(ctx, http.MethodGet, "/tap?"+query.Encode(), func(in *json.Decoder) error {
		for {
			var sample Sample
			if err := in.Decode(&sample); err != nil {
				return errors.New("the agent has stopped")
			}
			if err := use(sample); err != nil {
				return err
			}
		}
	})
}

func (c Client) call(ctx context.Context, method, path string, read func(*json.Decoder) error) error {
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (conn net.Conn, err error) {
		err = withSocketPath(c.StateDir, func(path string) (err error) {
			conn, err = new(net.Dialer).DialContext(ctx, "unix", path)
			return err
		})
		return conn, err
	}}
	request, err := http.NewRequestWithContext(ctx, method, "http://agent"+path, nil)
	if err != nil {
		return err
	}
	response, err := transport.RoundTrip(request)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return component.WithRemedy(fmt.Errorf("only its owner may open %s", c.StateDir), "run this as the agent's user, or with sudo")
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED):
		return fmt.Errorf("%w on %s", ErrNotRunning, c.StateDir)
	case err != nil:
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		message, _ := io.ReadAll(response.Body)
		return errors.New(strings.TrimSpace(string(message)))
	}
	return read(json.NewDecoder(response.Body))
}
