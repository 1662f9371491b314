package avrorpc

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"

	"github.com/klauspost/compress/zlib"

	"millrace/component"
	"millrace/internal/tlsconf"
)

// layer puts TLS and deflate on c. zlibOutside puts zlib next to the socket.
func layer(c net.Conn, config *tls.Config, secure func(net.Conn, *tls.Config) *tls.Conn, compressed bool, level int, zlibOutside bool) (_ net.Conn, err error) {
	if compressed && zlibOutside {
		c = deflate(c, level)
	}
	if config != nil {
		if c, err = tlsconf.Handshake(secure(c, config)); isUntrusted(err) {
			return nil, component.WithRemedy(err, "%s", trustAdvice(err))
		} else if err != nil {
			return nil, component.WithRemedy(err, mismatchAdvice)
		}
	}
	if compressed && !zlibOutside {
		c = deflate(c, level)
	}
	return c, nil
}

func isUntrusted(err error) bool { return errors.As(err, new(*tls.CertificateVerificationError)) }

func trustAdvice(err error) string {
	if errors.As(err, new(x509.HostnameError)) {
		return "set hostname to a name in the server's certificate, or trust that through truststore without verify-hostname"
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return "renew the server's certificate, or correct this host's clock"
	}
	return "put the server's certificate, or its authority's, in truststore"
}

// deflated is a connection with a zlib stream in each direction.
type deflated struct {
	net.Conn
	in  io.Reader // nil until the first Read, because making it reads
	out *zlib.Writer
}

func deflate(c net.Conn, level int) net.Conn {
	out, _ := zlib.NewWriterLevel(c, level) // callers check the level
	return &deflated{Conn: c, out: out}
}

func (d *deflated) Read(p []byte) (int, error) {
	if d.in == nil {
		in, err := zlib.NewReader(d.Conn)
		if err != nil {
			return 0, component.WithRemedy(err, mismatchAdvice)
		}
		d.in = in
	}
	return d.in.Read(p)
}

func (d *deflated) Write(p []byte) (int, error) {
	if n, err := d.out.Write(p); err != nil {
		return n, err
	}
	return len(p), d.out.Flush()
}
