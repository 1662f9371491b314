package keystore

import (
	"crypto/tls"
	"crypto/x509"
	"regexp"
)

// InlineCertificate is Certificate for PEM text from a configuration.
func InlineCertificate(text, keyPassword string) (tls.Certificate, error) {
	c, err := readPEM(withLineBreaks(text), &keyPassword)
	if err != nil {
		return tls.Certificate{}, err
	}
	return c.certificate()
}

// InlinePool is Pool for PEM text from a configuration.
func InlinePool(text string) (*x509.CertPool, error) {
	c, err := readPEM(withLineBreaks(text), nil)
	if err != nil {
		return nil, err
	}
	return c.pool()
}

var pemBoundary = regexp.MustCompile(`\s*(-----(?:BEGIN|END) [A-Z0-9 ]+-----)\s*`)

// withLineBreaks restores those that PEM needs. A value continued over several lines has lost them.
func withLineBreaks(text string) []byte {
	return []byte(pemBoundary.ReplaceAllString(text, "\n$1\n"))
}
