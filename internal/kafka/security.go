package kafka

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"millrace/conf"
)

var securityName = regexp.MustCompile(`(?i)(^|\.)(ssl|sasl|security)[._]`)

// security returns the options for TLS and SASL. Whatever might leave a
// connection less protected than its author meant is an error.
func (c client) security() (opts []kgo.Opt) {
	first := len(c.Declared)
	protocol := c.Choice(c.prefix+protocolKey, "Whether connections are encrypted (SSL), and whether the client logs in (SASL).",
		"PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
	encryption, login := c.tlsKeys(), c.saslKeys()
	var known []string
	for _, option := range c.Declared[first:] {
		known = append(known, strings.TrimPrefix(option.Key, c.prefix))
	}
	c.refuseUnknown(known)

	if strings.HasSuffix(protocol, "SSL") {
		opts = append(opts, kgo.DialTLSConfig(encryption.config()))
	} else {
		c.refuseUnused(known, "ssl.", protocol, "SSL or SASL_SSL")
	}
	if !strings.HasPrefix(protocol, "SASL") {
		c.refuseUnused(known, "sasl.", protocol, "SASL_SSL or SASL_PLAINTEXT")
	} else if mechanism := login.mechanism(); mechanism != nil {
		opts = append(opts, kgo.SASL(mechanism))
	}
	return opts
}

func (c client) refuseUnknown(known []string) {
	for _, key := range slices.Sorted(maps.Keys(c.Values())) {
		name, ours := strings.CutPrefix(key, c.prefix)
		if !ours || slices.Contains(known, name) {
			continue
		}
		if likely := conf.Nearest(name, known); likely != "" {
			refuse(c.Options, key, "unknown security setting; did you mean "+c.prefix+likely+"?")
		} else if securityName.MatchString(name) {
			refuse(c.Options, key, "unknown or unsupported security setting; remove it if the connection is safe without it")
		}
	}
}

func (c client) refuseUnused(known []string, family, protocol, needed string) {
	for _, name := range known {
		if strings.HasPrefix(name, family) && c.IsSet(c.prefix+name) {
			c.Errorf(c.prefix+name, "would have no effect with %s; set %ssecurity.protocol to %s, or remove this key", protocol, c.prefix, needed)
		}
	}
}

// refuseWithout reports those of names that are set, since the key that they belong to is not.
func (c client) refuseWithout(missing string, names ...string) {
	for _, name := range names {
		if c.IsSet(c.prefix + name) {
			c.Errorf(c.prefix+name, "has no use without %s; add that key, or remove this one", c.prefix+missing)
		}
	}
}

func (c client) refuseBeside(chosen, name string) {
	if c.IsSet(c.prefix + name) {
		c.Errorf(c.prefix+name, "cannot be used beside %s; remove one of the two", c.prefix+chosen)
	}
}

func (c client) blame(name string, err error) {
	if err != nil {
		c.Errorf(c.prefix+name, "%v", err)
	}
}
