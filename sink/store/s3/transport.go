package s3

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"
)

// newTransport speaks HTTP/1 only, so that progress on a connection is progress of one call.
func newTransport(timeout time.Duration) (*http.Transport, error) {
	roots, err := caBundle()
	return &http.Transport{
		Proxy:              http.ProxyFromEnvironment,
		TLSClientConfig:    &tls.Config{RootCAs: roots},
		DisableCompression: true,            // a .gz object is read as it is stored
		IdleConnTimeout:    2 * time.Second, // sooner than a service drops it
		WriteBufferSize:    64 << 10,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := (&net.Dialer{Timeout: timeout}).DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return watchedConn{conn, timeout}, nil
		},
	}, err
}

// caBundle returns nil for the system's own certificates.
func caBundle() (*x509.CertPool, error) {
	path := os.Getenv("AWS_CA_BUNDLE")
	if path == "" {
		return nil, nil
	}
	pem, err := os.ReadFile(path)
	roots := x509.NewCertPool()
	if err == nil && !roots.AppendCertsFromPEM(pem) {
		err = errors.New("it holds no PEM certificate")
	}
	if err != nil {
		return nil, fmt.Errorf("AWS_CA_BUNDLE: %w; correct or unset it", err)
	}
	return roots, nil
}

// watchedConn fails once nothing has moved in either direction for the timeout.
type watchedConn struct {
	net.Conn
	timeout time.Duration
}

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout)) // if it is closed, the call says so
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout))
	return c.Conn.Write(p)
}
