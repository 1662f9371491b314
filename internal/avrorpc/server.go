package avrorpc

import (
	"bufio"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"

	"github.com/klauspost/compress/zlib"

	"millrace/event"
	"millrace/internal/avrobin"
	"millrace/internal/avroevent"
)

// Session is the server's end of a connection. For each call: Next, Parse, then Answer.
type Session struct {
	conn    net.Conn
	frame   frame
	limit   int64
	greeted bool
	ping    bool
	reply   []byte
}

// Accept sets up TLS, if config is not nil, and deflate. limit is told to the client.
func Accept(raw net.Conn, config *tls.Config, compressed bool, limit int64) (_ *Session, err error) {
	sniffed := buffered{raw, bufio.NewReaderSize(raw, 16)}
	first, err := sniffed.in.Peek(1)
	if err != nil {
		return nil, err
	}
	const tlsRecord = 0x16
	// Replies are a few bytes each, and a compressor is large.
	c, err := layer(sniffed, config, tls.Server, compressed, zlib.NoCompression, first[0] != tlsRecord)
	if err != nil {
		return nil, err
	}
	return &Session{conn: c, frame: frame{in: bufio.NewReaderSize(c, 16<<10)}, limit: limit}, nil
}

type buffered struct {
	net.Conn
	in *bufio.Reader
}

func (b buffered) Read(p []byte) (int, error) { return b.in.Read(p) }

// Next waits for a call and returns its bytes. It gives io.EOF when the client has gone.
func (s *Session) Next() (io.Reader, error) {
	s.ping = false
	return &s.frame, s.frame.begin()
}

// Call is a request to take events.
type Call struct {
	single bool
	events []byte
}

// Parse reads the bytes that Next gave. A ping gives nil.
func (s *Session) Parse(request []byte) (*Call, error) {
	r := avrobin.Reader{Rest: request}
	if !s.greeted {
		if r.Fixed(hashSize); r.Long() == present {
			r.Bytes() // the client's protocol
		}
		if r.Fixed(hashSize); r.Long() == present {
			metadata(&r)
		}
	}
	metadata(&r)
	switch name := string(r.Bytes()); {
	case r.Err != nil:
		return nil, errNotRPC
	case name == "":
		s.ping = true
		return nil, nil
	case name == "append" || name == "appendBatch":
		return &Call{name == "append", r.Rest}, nil
	default:
		return nil, fmt.Errorf("there is no message %.40q; call append or appendBatch", name)
	}
}

// ErrTooManyEvents is Decode's error for a call that has more than it may.
var ErrTooManyEvents = errors.New("the call has too many events; send smaller batches")

// Decode adds the call's events to b. After an error, b may have some of them.
func (c *Call) Decode(b *event.Batch, most int) (err error) {
	if c.single {
		_, err = avroevent.Decode(b, c.events)
		return err
	}
	r := avrobin.Reader{Rest: c.events}
	for i := range r.Items() {
		if i == most {
			return ErrTooManyEvents
		}
		if r.Rest, err = avroevent.Decode(b, r.Rest); err != nil {
			return err
		}
	}
	return r.Err
}

// Answer says OK, or else why the call was refused. It first skips what is unread of the call.
func (s *Session) Answer(refusal error) error {
	if _, err := io.Copy(io.Discard, &s.frame); err != nil {
		return err
	}
	out := newFrame(s.reply)
	if !s.greeted {
		for _, n := range [...]int{matchBoth, absent, absent, present, 1} {
			out = avrobin.AppendLong(out, n)
		}
		out = append(avrobin.AppendBytes(avrobin.AppendBytes(out, limitKey), strconv.FormatInt(s.limit, 10)), 0)
	}
	switch {
	case refusal != nil:
		out = avrobin.AppendBytes(append(out, 0, 1, 0), refusal.Error())
	case !s.ping:
		out = append(out, 0, 0, statusOK)
	}
	s.greeted, s.reply = true, out
	_, err := s.conn.Write(sealFrame(out, s.frame.serial))
	return err
}
