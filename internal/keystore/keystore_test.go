package keystore

import (
	"bytes"
	"crypto/x509"
	"os"
	"path/filepath"
	"strings"
	"testing"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"millrace/internal/keystore/keystoretest"
	"millrace/testbed/rig"
)

func TestStores(t *testing.T) {
	id := keystoretest.New(t)
	save := func(data []byte, err error) string {
		t.Helper()
		path := filepath.Join(t.TempDir(), "store")
		if err != nil || os.WriteFile(path, data, 0o600) != nil {
			t.Fatal("cannot write a store", err)
		}
		return path
	}
	saveJKS := func(add func(jks.KeyStore) error) string {
		store, out := jks.New(), new(bytes.Buffer)
		rig.Must(t, add(store))
		err := store.Store(out, []byte("store-secret"))
		return save(out.Bytes(), err)
	}
	own := jks.Certificate{Type: "X509", Content: id.Certificate.Raw}
	jksKey := saveJKS(func(s jks.KeyStore) error {
		return s.SetPrivateKeyEntry("a", jks.PrivateKeyEntry{PrivateKey: id.PKCS8, CertificateChain: []jks.Certificate{own}}, []byte("key-secret"))
	})
	jksTrust := saveJKS(func(s jks.KeyStore) error {
		return s.SetTrustedCertificateEntry("a", jks.TrustedCertificateEntry{Certificate: own})
	})
	p12Key := save(pkcs12.Modern.Encode(id.Key, id.Certificate, nil, "store-secret"))
	p12Trust := save(pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{id.Certificate}, "store-secret"))
	sealed, err := pkcs8.MarshalPrivateKey(id.Key, []byte("key-secret"), nil)
	sealedPEM := save(append(asPEM("ENCRYPTED PRIVATE KEY", sealed), asPEM("CERTIFICATE", id.Certificate.Raw)...), err)

	// outcome reports whether the call was meant to succeed, and did.
	outcome := func(err error, want string) bool {
		t.Helper()
		if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "-secret")) {
			t.Errorf("got error %v, want %q", err, want)
		}
		return err == nil
	}
	key := func(path, storeType, storePassword, keyPassword, want string) {
		t.Helper()
		got, err := Certificate(path, storeType, storePassword, keyPassword)
		if outcome(err, want) && (!id.Key.Equal(got.PrivateKey) || !got.Leaf.Equal(id.Certificate)) {
			t.Error("wrong key or certificate")
		}
	}
	key(jksKey, "jks", "store-secret", "key-secret", "")
	key(p12Key, "PKCS12", "store-secret", "", "")
	key(p12Key, "JKS", "store-secret", "", "")
	key(id.PEM, "PEM", "", "", "")
	key(sealedPEM, "PEM", "", "key-secret", "")
	key(sealedPEM, "PEM", "", "bad-secret", "key's password is wrong")
	key(jksKey, "JKS", "store-secret", "", "key's password is wrong")
	key(jksKey, "JKS", "bad-secret", "", "the password is wrong")
	key(p12Key, "", "bad-secret", "", "the password is wrong")
	key(jksTrust, "", "store-secret", "", "no private key")
	key(p12Trust, "", "store-secret", "", "no private key")
	key(jksKey, "JCEKS", "store-secret", "", "keytool")
	key(save([]byte("junk"), nil), "", "", "", "not JKS")
	key(jksKey+".absent", "", "", "", "no such file")

	trust := func(path, password, want string) {
		t.Helper()
		if pool, err := Pool(path, "", password); outcome(err, want) {
			if _, err := id.Certificate.Verify(x509.VerifyOptions{Roots: pool}); err != nil {
				t.Error(err)
			}
		}
	}
	for _, path := range []string{jksKey, jksTrust, p12Key, p12Trust, id.PEM, sealedPEM} {
		trust(path, "store-secret", "")
	}
	trust(jksTrust, "", "")
	trust(jksTrust, "bad-secret", "password is wrong")
	trust(p12Trust, "bad-secret", "password is wrong")
	trust(save(asPEM("PRIVATE KEY", id.PKCS8), nil), "", "no usable certificate")
}
