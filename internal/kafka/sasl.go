package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"millrace/conf"
	"millrace/internal/kerberos"
)

const (
	jaasName    = "sasl.jaas.config"
	serviceName = "sasl.kerberos.service.name"
)

// saslKeys are the sasl.* keys.
type saslKeys struct {
	client
	name, service string
	module        *loginModule
}

func (c client) saslKeys() saslKeys {
	k := saslKeys{
		client:  c,
		name:    c.Choice(c.prefix+"sasl.mechanism", "How the client logs in. GSSAPI is Kerberos.", "GSSAPI", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"),
		service: c.String(c.prefix+serviceName, "", "The first part of the brokers' principal, usually kafka."),
		module: conf.Typed(c.Options, conf.Option{
			Key: c.prefix + jaasName, Type: "secret", Secret: true,
			Meaning: "The login, as in Java: a PlainLoginModule or ScramLoginModule with username and password, " +
				"or a Krb5LoginModule with keyTab and principal or with useTicketCache.",
		}, parseJAAS),
	}
	c.ignored("Tickets are not renewed: the client logs in again.", "sasl.kerberos.kinit.cmd", "sasl.kerberos.min.time.before.relogin",
		"sasl.kerberos.ticket.renew.jitter", "sasl.kerberos.ticket.renew.window.factor")
	return k
}

// mechanism is nil after an error.
func (k saslKeys) mechanism() sasl.Mechanism {
	if !k.IsSet(k.prefix + jaasName) {
		var err error
		k.module, err = loadJAAS(conf.Property("java.security.auth.login.config"))
		k.blame(jaasName, err)
	}
	if k.module == nil {
		return nil
	}
	build := k.password
	if k.name == "GSSAPI" {
		build = k.kerberos
	} else if k.service != "" {
		k.Warnf(k.prefix+serviceName, "has no effect with the mechanism %s", k.name)
	}
	mechanism, err := build()
	k.blame(jaasName, err)
	return mechanism
}

func (k saslKeys) password() (sasl.Mechanism, error) {
	// Java too takes the password from either module.
	if err := k.expect([]string{"PlainLoginModule", "ScramLoginModule"}, "username", "password", "tokenauth", "serviceName"); err != nil {
		return nil, err
	}
	auth := scram.Auth{User: k.module.options["username"], Pass: k.module.options["password"], IsToken: k.module.isTrue("tokenauth")}
	switch {
	case auth.User == "" || auth.Pass == "":
		return nil, errors.New(`expected both username="..." and password="..."`)
	case k.name == "SCRAM-SHA-256":
		return auth.AsSha256Mechanism(), nil
	case k.name == "SCRAM-SHA-512":
		return auth.AsSha512Mechanism(), nil
	case auth.IsToken:
		return nil, errors.New("tokenauth needs one of the SCRAM mechanisms")
	}
	return plain.Auth{User: auth.User, Pass: auth.Pass}.AsMechanism(), nil
}

var kerberosNames = kerberos.Names{
	Principal: "principal in " + jaasName,
	Keytab:    "keyTab in " + jaasName,
	Server:    "the broker's address",
}

func (k saslKeys) kerberos() (sasl.Mechanism, error) {
	// Those from storeKey on steer Java's own handling of tickets.
	if err := k.expect([]string{"Krb5LoginModule"}, "useKeyTab", "keyTab", "principal", "useTicketCache", "serviceName",
		"storeKey", "doNotPrompt", "renewTGT", "renewTicket", "refreshKrb5Config", "isInitiator", "client", "debug"); err != nil {
		return nil, err
	}
	options := k.module.options
	service := cmp.Or(k.service, options["serviceName"])
	var principal, keytab string
	switch {
	case service == "":
		return nil, fmt.Errorf("the brokers' principal is not known; add %s = kafka, or whatever its first part is", k.prefix+serviceName)
	case service != cmp.Or(options["serviceName"], service):
		return nil, fmt.Errorf("its serviceName differs from %s; remove one of the two", k.prefix+serviceName)
	case k.module.isTrue("useKeyTab"):
		principal, keytab = options["principal"], options["keyTab"]
		if principal == "" || keytab == "" {
			return nil, errors.New(`useKeyTab=true needs both keyTab="..." and principal="..."`)
		}
	case !k.module.isTrue("useTicketCache"):
		return nil, errors.New("expected useKeyTab=true or useTicketCache=true")
	case options["principal"] != "":
		k.Warnf(k.prefix+jaasName, "its principal has no effect: the client logs in as whoever holds the ticket cache")
	}
	login, err := kerberos.New(principal, keytab, kerberosNames)
	if err != nil {
		return nil, err
	}
	return gssapi{login, service}, nil
}

// expect checks that the module is one of classes, and has no options but those named.
func (k saslKeys) expect(classes []string, options ...string) error {
	if class := k.module.class; !slices.Contains(classes, class[strings.LastIndex(class, ".")+1:]) {
		return fmt.Errorf("the mechanism %s needs a %s; correct the class, or set %ssasl.mechanism", k.name, strings.Join(classes, " or "), k.prefix)
	}
	for name := range k.module.options {
		if !slices.Contains(options, name) {
			return fmt.Errorf("it has an unknown or unsupported option; those known are %s", strings.Join(options, ", "))
		}
	}
	return nil
}

func (m *loginModule) isTrue(option string) bool { return strings.EqualFold(m.options[option], "true") }
