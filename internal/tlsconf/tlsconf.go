// Package tlsconf turns Flume's TLS keys into a tls.Config.
package tlsconf

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"strings"
	"time"

	"millrace/conf"
	"millrace/internal/keystore"
)

// Settings are one component's keys. The zero value means no TLS.
type Settings struct {
	enabled, client      bool
	trustAll, verifyName bool
	store                store
	policy               policy
}

type store struct{ path, kind, password string }

// declareStore declares the keys of the "keystore" or the "truststore".
func declareStore(o *conf.Options, key, meaning string) store {
	property, variable := fallbackNames(key)
	fallback := func(suffix, variableSuffix string) string {
		return " The default is `-D" + property + suffix + "`, then `$" + variable + variableSuffix + "`."
	}
	path, password, kind := Fallback(key)
	return store{
		path:     cmp.Or(o.String(key, "", meaning+fallback("", "_PATH")), path),
		password: cmp.Or(o.Secret(key+"-password", "Its password."+fallback("Password", "_PASSWORD")), password),
		kind:     cmp.Or(o.String(key+"-type", "", "JKS, PKCS12 or PEM; any of these is known by its content."+fallback("Type", "_TYPE")), kind),
	}
}

func fallbackNames(key string) (property, variable string) {
	return "javax.net.ssl." + strings.Replace(key, "store", "Store", 1), "FLUME_SSL_" + strings.ToUpper(key)
}

// Fallback returns the process's "keystore" or "truststore", for a component that names none.
func Fallback(key string) (path, password, kind string) {
	property, variable := fallbackNames(key)
	return cmp.Or(conf.Property(property), os.Getenv(variable+"_PATH")),
		cmp.Or(conf.Property(property+"Password"), os.Getenv(variable+"_PASSWORD")),
		cmp.Or(conf.Property(property+"Type"), os.Getenv(variable+"_TYPE"))
}

// Server declares a listener's keys.
func Server(o *conf.Options) Settings { return server(o, false, "", nil) }

// HTTPServer is Server with the older keys of Flume's http source.
func HTTPServer(o *conf.Options) Settings {
	return server(o, o.Bool("enableSSL", false, "The old name of `ssl`."), o.Secret("keystorePassword", "The old name of `keystore-password`."),
		o.List("excludeProtocols", "The old name of `exclude-protocols`."))
}

func server(o *conf.Options, enabled bool, password string, excluded []string) Settings {
	s := Settings{enabled: o.Bool("ssl", false, "Accepts only TLS connections.") || enabled}
	s.store = declareStore(o, "keystore", "The file with the server's key and certificate.")
	if !o.IsSet("keystore-password") {
		s.store.password = cmp.Or(password, s.store.password)
	}
	if s.policy = declarePolicy(o, excluded); s.enabled && s.store.path == "" {
		o.Errorf("keystore", "missing; TLS needs the file with the server's key and certificate")
	}
	s.warnIfOff(o, "keystore")
	return s
}

// Client declares the keys of a sink that connects to such a listener.
func Client(o *conf.Options) Settings {
	s := Settings{client: true, enabled: o.Bool("ssl", false, "Connects with TLS.")}
	s.store = declareStore(o, "truststore", "The file with the certificates to trust, instead of the system's.")
	s.trustAll = o.Bool("trust-all-certs", false, "Accepts any certificate, and so any server.")
	s.verifyName = o.Bool("verify-hostname", false, "Requires the server's name in a certificate from `truststore` too. With the system's certificates it is always required.")
	s.policy = declarePolicy(o, nil)
	s.warnIfOff(o, "truststore")
	return s
}

func (s Settings) warnIfOff(o *conf.Options, key string) {
	if !s.enabled && o.IsSet(key) {
		o.Warnf(key, "unused, and events travel in clear; for TLS add %s = true", o.FullKey("ssl"))
	}
}

// Load reads the store. It returns nil if TLS is off. A client still has to set ServerName.
func (s Settings) Load() (config *tls.Config, err error) {
	if !s.enabled {
		return nil, nil
	}
	config = &tls.Config{MinVersion: s.policy.oldest, MaxVersion: s.policy.newest, CipherSuites: s.policy.suites, InsecureSkipVerify: s.trustAll}
	switch {
	case !s.client:
		config.Certificates = make([]tls.Certificate, 1)
		config.Certificates[0], err = keystore.Certificate(s.store.path, s.store.kind, s.store.password, "")
	case s.store.path != "" && !s.trustAll:
		if config.RootCAs, err = keystore.Pool(s.store.path, s.store.kind, s.store.password); !s.verifyName {
			// Flume checks no name, so the certificates that are made for it seldom have one.
			AcceptAnyName(config)
		}
	}
	return config, err
}

// AcceptAnyName makes a client check who signed a server's certificate, but not whom it names.
func AcceptAnyName(config *tls.Config) {
	config.InsecureSkipVerify = true
	config.VerifyConnection = func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: config.RootCAs, Intermediates: x509.NewCertPool()}
		for _, link := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(link)
		}
		if _, err := state.PeerCertificates[0].Verify(options); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		return nil
	}
}

// Describe loads a server's store, and returns findings for `millrace check --connect`.
func (s Settings) Describe() ([]string, error) {
	config, err := s.Load()
	if config == nil || err != nil {
		return nil, err
	}
	own := config.Certificates[0].Leaf
	return []string{fmt.Sprintf("the certificate of %s is valid until %s", own.Subject, own.NotAfter.Format(time.DateOnly))}, nil
}

// Handshake runs c's handshake within a fixed time.
func Handshake(c *tls.Conn) (*tls.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	if err := c.HandshakeContext(ctx); err != nil {
		return nil, fmt.Errorf("TLS handshake: %w", err)
	}
	return c, nil
}
