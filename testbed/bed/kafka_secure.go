package bed

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"millrace/testbed/rig"
)

// SecureBroker is a broker with an authorizer. Its Address, in plain text, is the superuser's.
type SecureBroker struct {
	*Broker
	Password string // of every user, store and encrypted key
}

// SecureKafka returns the broker that has TLS and SASL. It points KRB5_CONFIG at the testbed's realm.
func SecureKafka(t testing.TB) *SecureBroker {
	t.Helper()
	b := &Broker{Find(t, "kafka-secure"), os.Getenv("TESTBED_KAFKA_SECURE")}
	t.Setenv("KRB5_CONFIG", os.Getenv("TESTBED_KRB5_CONFIG"))
	return &SecureBroker{b, os.Getenv("TESTBED_KAFKA_PASSWORD")}
}

// Login is one way into a broker.
type Login struct {
	Address  string
	Settings map[string]string // as Java's client takes them
}

// Keys returns a component's keys, with the settings for each of roles: "producer", "consumer" or both.
func (l Login) Keys(roles ...string) map[string]string {
	keys := map[string]string{"kafka.bootstrap.servers": l.Address}
	for _, role := range roles {
		for name, value := range l.Settings {
			keys["kafka."+role+"."+name] = value
		}
	}
	return keys
}

// Logins returns the ways in for a user who may do everything: the client certificates
// PEM, inline, PKCS12 and JKS, and the mechanisms PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 and GSSAPI.
func (b *SecureBroker) Logins() map[string]Login {
	b.t.Helper()
	ssl := os.Getenv("TESTBED_KAFKA_SSL")
	stores := func(kind, extension, password string) Login {
		return Login{ssl, map[string]string{
			"security.protocol":       "SSL",
			"ssl.truststore.location": keyFile("authority" + extension), "ssl.truststore.type": kind, "ssl.truststore.password": password,
			"ssl.keystore.location": keyFile("client" + extension), "ssl.keystore.type": kind, "ssl.keystore.password": password,
		}}
	}
	return map[string]Login{
		"PEM":    stores("PEM", ".pem", ""),
		"PKCS12": stores("PKCS12", ".p12", b.Password),
		"JKS":    stores("JKS", ".jks", b.Password),
		"inline": {ssl, map[string]string{
			"security.protocol": "SSL", "ssl.truststore.type": "PEM", "ssl.keystore.type": "PEM",
			"ssl.truststore.certificates":    b.oneLine("authority.pem"),
			"ssl.keystore.certificate.chain": b.oneLine("client.crt"),
			"ssl.keystore.key":               b.oneLine("client-encrypted.key"),
			"ssl.key.password":               b.Password,
		}},
		"PLAIN":         b.withPassword("PLAIN", "plain.PlainLoginModule", "millrace"),
		"SCRAM-SHA-256": b.withPassword("SCRAM-SHA-256", "scram.ScramLoginModule", "millrace"),
		"SCRAM-SHA-512": b.withPassword("SCRAM-SHA-512", "scram.ScramLoginModule", "millrace"),
		"GSSAPI": {os.Getenv("TESTBED_KAFKA_GSSAPI"), map[string]string{
			"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "GSSAPI", "sasl.kerberos.service.name": "kafka",
			"sasl.jaas.config": fmt.Sprintf("com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true keyTab=%q principal=%q;",
				os.Getenv("TESTBED_KEYTAB"), os.Getenv("TESTBED_PRINCIPAL")),
		}},
	}
}

// Restricted returns the login of a user who is denied every transactional
// id, and the topic and the group named "forbidden", but nothing else.
func (b *SecureBroker) Restricted() Login {
	return b.withPassword("PLAIN", "plain.PlainLoginModule", "restricted")
}

func (b *SecureBroker) withPassword(mechanism, module, user string) Login {
	return Login{os.Getenv("TESTBED_KAFKA_SASL_SSL"), map[string]string{
		"security.protocol": "SASL_SSL", "sasl.mechanism": mechanism,
		"ssl.truststore.type": "PEM", "ssl.truststore.location": keyFile("authority.pem"),
		"sasl.jaas.config": fmt.Sprintf("org.apache.kafka.common.security.%s required username=%q password=%q;", module, user, b.Password),
	}}
}

func keyFile(name string) string { return filepath.Join(os.Getenv("TESTBED_KAFKA_KEYS"), name) }

func (b *SecureBroker) oneLine(name string) string {
	b.t.Helper()
	return strings.Join(strings.Fields(rig.Read(b.t, keyFile(name))), " ")
}
