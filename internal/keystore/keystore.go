// Package keystore reads TLS keys and certificates from JKS, PKCS#12 and PEM
// files. As in Java, a file's content decides its format: keytool has long
// written PKCS#12 into files that are named and declared JKS.
package keystore

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"

	"millrace/component"
	"millrace/conf"
)

// content is what a store holds, in DER.
type content struct {
	key     []byte   // the first private key
	chain   [][]byte // that key's certificates, its own first
	trusted [][]byte
}

// Certificate returns the store's private key with its chain. An empty keyPassword means storePassword.
func Certificate(path, storeType, storePassword, keyPassword string) (tls.Certificate, error) {
	keyPassword = cmp.Or(keyPassword, storePassword)
	c, err := read(path, storeType, storePassword, &keyPassword)
	var pair tls.Certificate
	if err == nil {
		pair, err = c.certificate()
	}
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("keystore %s: %w", path, err)
	}
	return pair, nil
}

// Pool returns the certificates that the store trusts. As in Java, they include that of its own key.
func Pool(path, storeType, password string) (*x509.CertPool, error) {
	c, err := read(path, storeType, password, nil)
	var pool *x509.CertPool
	if err == nil {
		pool, err = c.pool()
	}
	if err != nil {
		return nil, fmt.Errorf("truststore %s: %w", path, err)
	}
	return pool, nil
}

func (c content) certificate() (tls.Certificate, error) {
	if c.key == nil {
		return tls.Certificate{}, component.WithRemedy(errors.New("it holds no private key"), "name the keystore here, not the truststore")
	}
	return tls.X509KeyPair(asPEM("CERTIFICATE", c.chain...), asPEM("PRIVATE KEY", c.key))
}

func (c content) pool() (*x509.CertPool, error) {
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(asPEM("CERTIFICATE", c.trusted...)) {
		return nil, component.WithRemedy(errors.New("it holds no usable certificate"), "import the server's, or its authority's")
	}
	return pool, nil
}

// read leaves the key out if keyPassword is nil.
func read(path, storeType, password string, keyPassword *string) (content, error) {
	if _, err := conf.OneOf(cmp.Or(storeType, "JKS"), "JKS", "PKCS12", "PEM"); err != nil {
		return content{}, component.WithRemedy(fmt.Errorf("cannot read the type %q: %w", storeType, err), convertAdvice)
	}
	switch data, err := os.ReadFile(path); {
	case err != nil:
		return content{}, err
	case bytes.HasPrefix(data, []byte("\xFE\xED\xFE\xED")):
		return readJKS(data, password, keyPassword)
	case bytes.Contains(data, []byte("-----BEGIN ")):
		return readPEM(data, keyPassword)
	default:
		return readPKCS12(data, password)
	}
}

const convertAdvice = "convert it to PKCS12 with keytool -importkeystore"

var errPassword = component.WithRemedy(errors.New("the password is wrong, or the file is damaged"), "correct the password in the configuration")

func asPEM(kind string, blocks ...[]byte) (text []byte) {
	for _, der := range blocks {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})...)
	}
	return text
}
