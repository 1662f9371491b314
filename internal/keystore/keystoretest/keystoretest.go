// Package keystoretest makes TLS identities for tests.
package keystoretest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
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
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	var err error
	id.Key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(err)
	id.PKCS8, err = x509.MarshalPKCS8PrivateKey(id.Key)
	must(err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "collector"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &id.Key.PublicKey, id.Key)
	must(err)
	id.Certificate, err = x509.ParseCertificate(der)
	must(err)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: id.PKCS8})...)
	id.PEM = filepath.Join(t.TempDir(), "identity.pem")
	must(os.WriteFile(id.PEM, text, 0o600))
	return id
}
