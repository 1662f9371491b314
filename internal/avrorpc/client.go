package avrorpc

import (
	"bufio"
	"context"
	"crypto/md5"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"time"

	"millrace/component"
	"millrace/internal/avrobin"
)

const protocol = `{"protocol":"AvroSourceProtocol","namespace":"org.apache.flume.source.avro","types":[` +
	`{"type":"enum","name":"Status","symbols":["OK","FAILED","UNKNOWN"]},` +
	`{"type":"record","name":"AvroFlumeEvent","fields":[{"name":"headers","type":{"type":"map","values":"string"}},{"name":"body","type":"bytes"}]}],` +
	`"messages":{"append":{"request":[{"name":"event","type":"AvroFlumeEvent"}],"response":"Status"},` +
	`"appendBatch":{"request":[{"name":"events","type":{"type":"array","items":"AvroFlumeEvent"}}],"response":"Status"}}}`

// CallOverhead is more than a call adds to the bytes of its events.
const CallOverhead = 32

// Dialer connects to one server.
type Dialer struct {
	Address                        string
	TLS                            *tls.Config
	Compressed                     bool
	Level                          int // from 0 to 9
	ConnectTimeout, RequestTimeout time.Duration

	zlibOutside bool // the order of layers that worked last
}

// Client is the client's end of a connection. After an error, close it.
type Client struct {
	// Limit is the size of the largest request, or zero if the server does not say.
	Limit int

	raw, conn net.Conn
	timeout   time.Duration
	frame     frame
	serial    uint32
	request   []byte
}

// Dial connects and shakes hands.
func (d *Dialer) Dial(ctx context.Context) (*Client, error) {
	c, reached, err := d.dial(ctx, d.zlibOutside)
	if err == nil || !reached || d.TLS == nil || !d.Compressed || isUntrusted(err) {
		return c, err
	}
	c, _, otherErr := d.dial(ctx, !d.zlibOutside)
	if otherErr == nil || isUntrusted(otherErr) {
		d.zlibOutside = !d.zlibOutside
		return c, otherErr
	}
	return nil, err
}

func (d *Dialer) dial(ctx context.Context, zlibOutside bool) (c *Client, reached bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, d.ConnectTimeout)
	defer cancel()
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", d.Address)
	if err != nil {
		return nil, false, err
	}
	c = &Client{raw: raw, timeout: d.RequestTimeout}
	err = c.within(ctx, func() (err error) {
		if c.conn, err = layer(raw, d.TLS, tls.Client, d.Compressed, d.Level, zlibOutside); err != nil {
			return err
		}
		c.frame.in = bufio.NewReader(c.conn)
		return c.greet()
	})
	if err != nil {
		c.Close()
		return nil, true, err
	}
	return c, true, nil
}

// within runs talk, and breaks the connection if ctx ends first.
func (c *Client) within(ctx context.Context, talk func() error) error {
	defer context.AfterFunc(ctx, c.Close)()
	err := talk()
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("no answer from %s: %w", c.raw.RemoteAddr(), ctx.Err())
	}
	return err
}

func (c *Client) greet() error {
	hash := md5.Sum([]byte(protocol))
	out := avrobin.AppendBytes(avrobin.AppendLong(append(newFrame(nil), hash[:]...), present), protocol)
	r, err := c.exchange(append(append(out, hash[:]...), absent, 0, 0)) // no metadata, and a ping
	if err != nil {
		return component.WithRemedy(fmt.Errorf("handshake with %s: %w", c.raw.RemoteAddr(), err), "%s, and see the server's log", mismatchAdvice)
	}
	match := r.Long()
	if r.Long() == present {
		r.Bytes() // the server's protocol
	}
	if r.Long() == present {
		r.Fixed(hashSize)
	}
	if r.Long() == present {
		c.Limit, _ = strconv.Atoi(string(metadata(r)))
	}
	if r.Err != nil || match == matchNone {
		return errNotRPC
	}
	return nil
}

func (c *Client) exchange(request []byte) (*avrobin.Reader, error) {
	const largestReply = 1 << 20
	c.serial++
	if _, err := c.conn.Write(sealFrame(request, c.serial)); err != nil {
		return nil, err
	}
	if err := c.frame.begin(); errors.Is(err, io.EOF) {
		return nil, errors.New("the server closed the connection")
	} else if err != nil {
		return nil, err
	}
	reply, err := io.ReadAll(io.LimitReader(&c.frame, largestReply))
	if err == nil && (c.frame.serial != c.serial || len(reply) == largestReply) {
		err = errNotRPC
	}
	return &avrobin.Reader{Rest: reply}, err
}

// Send passes count events, encoded one after another, and returns nil once the server has taken them.
func (c *Client) Send(ctx context.Context, count int, events []byte) error {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	out := avrobin.AppendLong(avrobin.AppendBytes(append(newFrame(c.request), 0), "appendBatch"), count)
	c.request = append(append(out, events...), 0)
	return c.within(ctx, func() error {
		r, err := c.exchange(c.request)
		if err != nil {
			return err
		}
		metadata(r)
		failed, status := r.Fixed(1), r.Long()
		switch {
		case r.Err != nil:
			return errNotRPC
		case failed[0] != 0:
			return fmt.Errorf("the server refused the events: %.500q", r.Bytes())
		case status != statusOK:
			return component.WithRemedy(errors.New("the server could not take the events"), "its channel is full, or its transactionCapacity is below this sink's batch-size")
		}
		return nil
	})
}

// Close ends the connection. Any goroutine may call it, more than once.
func (c *Client) Close() { _ = c.raw.Close() }
