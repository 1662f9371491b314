package tlsconf

import (
	"cmp"
	"crypto/tls"
	"slices"

	"millrace/conf"
)

// policy is the protocol versions and cipher suites that are allowed.
type policy struct {
	oldest, newest uint16
	suites         []uint16 // nil is Go's own choice
}

type filter struct{ include, exclude []string }

// allows takes usual as the answer if nothing is said.
func (f filter) allows(name string, usual bool) bool {
	return (slices.Contains(f.include, name) || usual && len(f.include) == 0) && !slices.Contains(f.exclude, name)
}

func declarePolicy(o *conf.Options, excluded []string) (p policy) {
	protocols := filter{
		o.List("include-protocols", "The versions to allow, such as TLSv1.3. The default is TLSv1.2 and TLSv1.3."),
		append(o.List("exclude-protocols", "The versions to refuse."), excluded...),
	}
	suites := filter{
		o.List("include-cipher-suites", "The cipher suites to allow, by their standard names. Those of TLS 1.3 go together: all or none."),
		o.List("exclude-cipher-suites", "The cipher suites to refuse."),
	}
	var allowed []uint16
	newAllowed, newRefused := false, false
	for _, suite := range append(tls.CipherSuites(), tls.InsecureCipherSuites()...) {
		switch ok := suites.allows(suite.Name, !suite.Insecure); {
		case slices.Contains(suite.SupportedVersions, tls.VersionTLS13):
			newAllowed, newRefused = newAllowed || ok, newRefused || !ok
		case ok:
			allowed = append(allowed, suite.ID)
		}
	}
	if len(suites.include)+len(suites.exclude) > 0 {
		p.suites = allowed
	}
	for i, name := range []string{"TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"} {
		version := uint16(tls.VersionTLS10 + i)
		hasSuite := version < tls.VersionTLS13 && len(allowed) > 0 || version == tls.VersionTLS13 && newAllowed
		if hasSuite && protocols.allows(name, version >= tls.VersionTLS12) {
			p.oldest, p.newest = cmp.Or(p.oldest, version), version
		}
	}
	if p.newest == 0 {
		o.Errorf("ssl", "the lists of protocols and cipher suites allow nothing that millrace speaks; remove them to get TLSv1.2 and TLSv1.3")
	} else if p.newest == tls.VersionTLS13 && newRefused {
		o.Warnf("ssl", "the cipher suites of TLS 1.3 cannot be chosen one by one, so all three are allowed; to refuse them, exclude TLSv1.3")
	}
	return p
}
