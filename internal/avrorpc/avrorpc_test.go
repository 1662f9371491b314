package avrorpc

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"testing"
	"time"

	"millrace/event"
	"millrace/internal/avrobin"
	"millrace/internal/keystore/keystoretest"
	"millrace/testbed/rig"
)

// serve answers each call, and adds its events to b.
func serve(s *Session, b *event.Batch) (err error) {
	for err == nil {
		var in io.Reader
		if in, err = s.Next(); err != nil {
			break
		}
		request, _ := io.ReadAll(in) // Answer meets the same error
		call, refusal := s.Parse(request)
		if call != nil {
			refusal = call.Decode(b, 1000)
		}
		err = s.Answer(refusal)
	}
	return err
}

func TestEveryOrderOfLayers(t *testing.T) {
	id := keystoretest.New(t)
	for mode := range 8 {
		socket, err := net.Listen("tcp", "127.0.0.1:0")
		rig.Must(t, err)
		d := Dialer{Address: socket.Addr().String(), Compressed: mode&1 != 0, Level: 6, zlibOutside: mode&2 != 0, ConnectTimeout: time.Minute, RequestTimeout: time.Minute}
		var config *tls.Config
		if mode&4 != 0 {
			config, d.TLS = id.Server(), id.Client()
		}
		var b event.Batch
		served := make(chan error)
		go func() {
			c, err := socket.Accept()
			if err == nil {
				defer func() { _ = c.Close() }()
				var s *Session
				if s, err = Accept(c, config, d.Compressed, 12345); err == nil {
					err = serve(s, &b)
				}
			}
			served <- err
		}()
		c, err := d.Dial(t.Context())
		rig.Must(t, err)
		body := bytes.Repeat([]byte("body"), 100_000)
		rig.Must(t, errors.Join(c.Send(t.Context(), 1, avrobin.AppendBytes([]byte{0}, body)), c.Send(t.Context(), 1, []byte{0, 0})))
		if err := c.Send(t.Context(), 1001, make([]byte, 2002)); err == nil || !strings.Contains(err.Error(), "too many events") {
			t.Errorf("mode %d: %v", mode, err)
		}
		c.Close()
		if err := <-served; !errors.Is(err, io.EOF) || c.Limit != 12345 || !bytes.Equal(b.Body(&b.Events[0]), body) {
			t.Errorf("mode %d: ended with %v, limit %d", mode, err, c.Limit)
		}
		rig.Must(t, socket.Close())
	}
}

func TestEachDistrustHasItsRemedy(t *testing.T) {
	id := keystoretest.New(t)
	roots := id.Client().RootCAs
	for want, config := range map[string]*tls.Config{
		"authority's, in truststore": {RootCAs: x509.NewCertPool(), ServerName: "127.0.0.1"},
		"set hostname":               {RootCAs: roots, ServerName: "other.invalid"},
		"renew":                      {RootCAs: roots, ServerName: "127.0.0.1", Time: func() time.Time { return time.Now().AddDate(500, 0, 0) }},
	} {
		socket, err := net.Listen("tcp", "127.0.0.1:0")
		rig.Must(t, err)
		go func() {
			if c, err := socket.Accept(); err == nil {
				_, _ = Accept(c, id.Server(), false, 1)
				_ = c.Close()
			}
		}()
		d := Dialer{Address: socket.Addr().String(), TLS: config, ConnectTimeout: time.Minute, RequestTimeout: time.Minute}
		if _, err := d.Dial(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		rig.Must(t, socket.Close())
	}
}

// script is a connection whose other end has already said everything.
type script struct {
	net.Conn
	io.Reader
	said bytes.Buffer
}

func (s *script) Read(p []byte) (int, error)  { return s.Reader.Read(p) }
func (s *script) Write(p []byte) (int, error) { return s.said.Write(p) }
func (s *script) RemoteAddr() net.Addr        { return new(net.TCPAddr) }

// javaCall is a first call as Java makes it: with no protocol text, and in several buffers.
func javaCall(random *rand.Rand) []byte {
	rest := []byte(strings.Repeat("h", 16) + "\x00" + strings.Repeat("h", 16) + "\x02\x00" + "\x00\x0Cappend\x00\x04hi")
	var count uint32
	var buffers []byte
	for ; len(rest) > 0 || random.IntN(2) == 0; count++ {
		n := random.IntN(len(rest) + 1)
		buffers, rest = append(binary.BigEndian.AppendUint32(buffers, uint32(n)), rest[:n]...), rest[n:]
	}
	return append(binary.BigEndian.AppendUint32([]byte{0, 0, 0, 7}, count), buffers...)
}

func play(input []byte) (b *event.Batch, said []byte, err error) {
	c, b := &script{Reader: bytes.NewReader(input)}, new(event.Batch)
	s, err := Accept(c, nil, false, 9)
	if err == nil {
		err = serve(s, b)
	}
	return b, c.said.Bytes(), err
}

func TestBuffersAreJoined(t *testing.T) {
	const reply = "\x00\x00\x00\x07\x00\x00\x00\x01\x00\x00\x00\x24" + "\x00\x00\x00\x02\x02\x30" + limitKey + "\x029\x00" + "\x00\x00\x00"
	random := rand.New(rand.NewPCG(1, 0))
	for range 500 {
		call := javaCall(random)
		if b, said, _ := play(call); len(b.Events) != 1 || string(b.Body(&b.Events[0])) != "hi" || string(said) != reply {
			t.Fatalf("%q got the reply %q", call, said)
		}
		if _, said, err := play(call[:1+random.IntN(len(call)-1)]); len(said) > 0 || !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Fatalf("part of %q got the reply %q and %v", call, said, err)
		}
	}
}

func FuzzServer(f *testing.F) {
	f.Add(javaCall(rand.New(rand.NewPCG(1, 0))))
	f.Fuzz(func(t *testing.T, input []byte) {
		if b, _, err := play(input); err == nil || b.BodyBytes() > int64(len(input)) {
			t.Errorf("%d bytes of events, and %v", b.BodyBytes(), err)
		}
	})
}

func FuzzClient(f *testing.F) {
	const header = "\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x04\x00\x00\x00\x00" + "\x00\x00\x00\x02\x00\x00\x00\x01\x00\x00\x00\x03"
	for _, reply := range []string{"\x00\x00\x00", "\x00\x00\x02", "\x00\x01\x00"} {
		f.Add([]byte(header + reply))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		conn := &script{Reader: bytes.NewReader(input)}
		c := &Client{raw: conn, conn: conn, timeout: time.Hour, frame: frame{in: bufio.NewReader(conn)}}
		ok := c.greet() == nil && c.Send(t.Context(), 1, []byte{0, 0}) == nil
		if reply, seeded := strings.CutPrefix(string(input), header); seeded && len(reply) == 3 && reply[0] == 0 && ok != (reply == "\x00\x00\x00") {
			t.Errorf("%q counted as success: %v", reply, ok)
		}
	})
}
