package keystore

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"millrace/component"
)

var errKeyPassword = component.WithRemedy(errors.New("the private key's password is wrong"), "correct the password in the configuration")

func readJKS(data []byte, password string, keyPassword *string) (c content, err error) {
	store := jks.New(jks.WithOrderedAliases())
	switch err := store.Load(bytes.NewReader(data), []byte(password)); {
	case err == nil:
	case !strings.Contains(err.Error(), "invalid digest"):
		return c, fmt.Errorf("damaged JKS file: %w", err)
	case password != "": // with none, Java too skips the check
		return c, errPassword
	}
	for _, alias := range store.Aliases() {
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
			c.trusted = append(c.trusted, entry.Certificate.Content)
		}
		chain, err := store.GetPrivateKeyEntryCertificateChain(alias)
		if err != nil || len(chain) == 0 {
			continue
		}
		if c.trusted = append(c.trusted, chain[0].Content); keyPassword == nil || c.key != nil {
			continue
		}
		entry, err := store.GetPrivateKeyEntry(alias, []byte(*keyPassword))
		if err != nil {
			return c, errKeyPassword
		}
		c.key = entry.PrivateKey
		for _, link := range chain {
			c.chain = append(c.chain, link.Content)
		}
	}
	return c, nil
}

func readPKCS12(data []byte, password string) (c content, err error) {
	key, own, others, err := pkcs12.DecodeChain(data, password)
	if err == nil {
		for _, link := range append([]*x509.Certificate{own}, others...) {
			c.chain = append(c.chain, link.Raw)
		}
		c.trusted = c.chain
		c.key, err = x509.MarshalPKCS8PrivateKey(key)
		return c, err
	}
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return c, errPassword
	}
	trusted, trustErr := pkcs12.DecodeTrustStore(data, password)
	if trustErr != nil {
		return c, component.WithRemedy(fmt.Errorf("not JKS, PEM, or PKCS12 with one key or with trusted certificates: %w", err), convertAdvice)
	}
	for _, certificate := range trusted {
		c.trusted = append(c.trusted, certificate.Raw)
	}
	return c, nil
}

func readPEM(data []byte, keyPassword *string) (c content, err error) {
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		switch {
		case block.Type == "CERTIFICATE":
			c.chain = append(c.chain, block.Bytes)
		case keyPassword == nil || c.key != nil || !strings.HasSuffix(block.Type, "PRIVATE KEY"):
		case block.Headers["DEK-Info"] != "":
			return c, component.WithRemedy(errors.New("the private key has OpenSSL's old encryption"), "convert it with openssl pkcs8 -topk8")
		case block.Type == "ENCRYPTED PRIVATE KEY":
			key, err := pkcs8.ParsePKCS8PrivateKey(block.Bytes, []byte(*keyPassword))
			if err != nil {
				return c, errKeyPassword
			}
			if c.key, err = x509.MarshalPKCS8PrivateKey(key); err != nil {
				return c, err
			}
		default:
			c.key = block.Bytes
		}
	}
	c.trusted = c.chain
	return c, nil
}
