package kafka

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"slices"

	"millrace/conf"
	"millrace/internal/keystore"
	"millrace/internal/tlsconf"
)

// tlsKeys are the ssl.* keys.
type tlsKeys struct {
	client
	trust, identity         store
	authorities             string // PEM, in place of trust
	key, chain, keyPassword string // PEM, in place of identity
	checkName               bool
	newest                  string
	versions, suites        []string
}

type store struct{ location, kind, password string }

func (c client) store(name, meaning string) store {
	return store{
		c.String(c.prefix+name+".location", "", meaning),
		c.Choice(c.prefix+name+".type", "That file's format. Its content decides.", "JKS", "PKCS12", "PEM"),
		c.Secret(c.prefix+name+".password", "That file's password."),
	}
}

// fallBack takes the process's store if the configuration names none, as Flume does.
func (s *store) fallBack(which string) {
	if location, password, kind := tlsconf.Fallback(which); s.location == "" && location != "" {
		*s = store{location, kind, cmp.Or(s.password, password)}
	}
}

func (c client) tlsKeys() tlsKeys {
	k := tlsKeys{
		client:      c,
		trust:       c.store("ssl.truststore", "A file of the certificates to trust. The default is the host's."),
		authorities: c.String(c.prefix+"ssl.truststore.certificates", "", "The certificates to trust, as PEM text."),
		identity:    c.store("ssl.keystore", "A file with this client's key and certificate."),
		key:         c.Secret(c.prefix+"ssl.keystore.key", "This client's key, as PEM text."),
		chain:       c.String(c.prefix+"ssl.keystore.certificate.chain", "", "That key's certificates, as PEM text."),
		keyPassword: c.Secret(c.prefix+"ssl.key.password", "The key's password. The default is the keystore's."),
		newest:      c.Choice(c.prefix+"ssl.protocol", "The newest version of TLS to use.", "TLSv1.3", "TLSv1.2", "TLS"),
		versions:    c.List(c.prefix+"ssl.enabled.protocols", "The versions of TLS to use. Those before TLSv1.2 never are."),
		suites:      c.List(c.prefix+"ssl.cipher.suites", "The cipher suites to use, by their standard names. Naming one of TLS 1.3 allows all three."),
	}
	if k.authorities == "" {
		k.trust.fallBack("truststore")
	}
	if k.key == "" {
		k.identity.fallBack("keystore")
	}
	identification := c.prefix + "ssl.endpoint.identification.algorithm"
	c.Choice(identification, "With an empty value, a broker's certificate need not name its host.", "https")
	value, given := c.Values()[identification]
	k.checkName = !given || value != ""
	c.ignored("It chooses among Java's implementations.", "ssl.keymanager.algorithm", "ssl.trustmanager.algorithm", "ssl.secure.random.implementation")
	return k
}

func (k tlsKeys) config() *tls.Config {
	config := &tls.Config{RootCAs: k.roots(), MinVersion: tls.VersionTLS12, MaxVersion: tls.VersionTLS13}
	if certificate := k.certificate(); certificate.PrivateKey != nil {
		// Offered even if the broker names other authorities, so that its refusal says what is wrong.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificate, nil }
	}
	if !k.checkName {
		tlsconf.AcceptAnyName(config)
	}
	k.restrict(config)
	return config
}

func (k tlsKeys) roots() (pool *x509.CertPool) {
	var err error
	switch {
	case k.authorities != "":
		k.refuseBeside("ssl.truststore.certificates", "ssl.truststore.location")
		pool, err = keystore.InlinePool(k.authorities)
		k.blame("ssl.truststore.certificates", err)
	case k.trust.location != "":
		pool, err = keystore.Pool(k.trust.location, k.trust.kind, k.trust.password)
		k.blame("ssl.truststore.location", err)
	default:
		k.refuseWithout("ssl.truststore.location", "ssl.truststore.password")
	}
	return pool
}

func (k tlsKeys) certificate() (certificate tls.Certificate) {
	var err error
	switch {
	case k.key != "":
		k.refuseBeside("ssl.keystore.key", "ssl.keystore.location")
		if k.chain == "" {
			k.refuseWithout("ssl.keystore.certificate.chain", "ssl.keystore.key")
			break
		}
		certificate, err = keystore.InlineCertificate(k.chain+k.key, k.keyPassword)
		k.blame("ssl.keystore.key", err)
	case k.chain != "":
		k.refuseWithout("ssl.keystore.key", "ssl.keystore.certificate.chain")
	case k.identity.location != "":
		certificate, err = keystore.Certificate(k.identity.location, k.identity.kind, k.identity.password, k.keyPassword)
		k.blame("ssl.keystore.location", err)
	default:
		k.refuseWithout("ssl.keystore.location", "ssl.keystore.password", "ssl.key.password")
	}
	return certificate
}

// restrict narrows the versions and cipher suites.
func (k tlsKeys) restrict(config *tls.Config) {
	v12, v13 := true, k.newest != "TLSv1.2"
	for _, version := range k.versions {
		if _, err := conf.OneOf(version, "TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"); err != nil {
			k.Errorf(k.prefix+"ssl.enabled.protocols", "cannot use %q: %v", version, err)
		}
	}
	if len(k.versions) > 0 {
		_, no12 := conf.OneOf("TLSv1.2", k.versions...)
		_, no13 := conf.OneOf("TLSv1.3", k.versions...)
		v12, v13 = no12 == nil, v13 && no13 == nil
	}
	blamed := "ssl.enabled.protocols"
	if len(k.suites) > 0 {
		var some13 bool
		for _, suite := range tls.CipherSuites() {
			switch {
			case !slices.Contains(k.suites, suite.Name):
			case slices.Contains(suite.SupportedVersions, tls.VersionTLS13):
				some13 = true
			default:
				config.CipherSuites = append(config.CipherSuites, suite.ID)
			}
		}
		blamed, v12, v13 = "ssl.cipher.suites", v12 && config.CipherSuites != nil, v13 && some13
	}
	if !v12 {
		config.MinVersion = tls.VersionTLS13
	}
	if !v13 {
		config.MaxVersion = tls.VersionTLS12
	}
	if !v12 && !v13 {
		k.Errorf(k.prefix+blamed, "leaves nothing safe to connect with; allow TLSv1.2 or TLSv1.3, with a suite such as TLS_AES_256_GCM_SHA384")
	}
}
