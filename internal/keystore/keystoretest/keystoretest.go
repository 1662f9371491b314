// Package keystoretest makes TLS identities for tests.
package keystoretest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"millrace/testbed/rig"
)

// Identity is a key and its self-signed certificate for 127.0.0.1.
type Identity struct {
	Key         *ecdsa.PrivateKey
	PKCS8       []byte
	Certificate *x509.Certificate
	PEM         string // the path of a file with both
}

// New makes an identity.
func New(t testing.TB) (id Identity) {
	t.Helper()
	var err error
	id.Key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	rig.Must(t, err)
	id.PKCS8, err = x509.MarshalPKCS8PrivateKey(id.Key)
	rig.Must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "collector"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &id.Key.PublicKey, id.Key)
	rig.Must(t, err)
	id.Certificate, err = x509.ParseCertificate(der)
	rig.Must(t, err)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: id.PKCS8})...)
	id.PEM = filepath.Join(t.TempDir(), "identity.pem")
	rig.Must(t, os.WriteFile(id.PEM, text, 0o600))
	return id
}

// Server returns the settings of a server that has the identity.
func (id Identity) Server() *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{id.Certificate.Raw}, PrivateKey: id.Key}}}
}

// Client returns the settings of a client that trusts the identity.
func (id Identity) Client() *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(id.Certificate)
	return &tls.Config{RootCAs: roots, ServerName: "127.0.0.1"}
}
