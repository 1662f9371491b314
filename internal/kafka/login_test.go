//go:build testbed

package kafka

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"millrace/component"
	"millrace/conf"
	"millrace/internal/keystore/keystoretest"
	"millrace/testbed/bed"
)

// loggedIn returns a client with the settings of a "producer" or a "consumer".
func loggedIn(t *testing.T, login bed.Login, role string, more ...kgo.Opt) (context.Context, *kgo.Client) {
	t.Helper()
	r := readKeys(login.Keys(role))
	if problems := r.file.Problems.AtLeast(conf.Warning); len(problems) > 0 {
		t.Fatal(problems)
	}
	s := map[string]Settings{"producer": r.producer.Settings, "consumer": r.consumer.Settings}[role]
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx, unconnected(t, s, append(more, kgo.SeedBrokers(r.brokers...))...)
}

func changedLogin(login bed.Login, pairs ...string) bed.Login {
	login.Settings = maps.Clone(login.Settings)
	for pair := range slices.Chunk(pairs, 2) {
		login.Settings[pair[0]] = pair[1]
	}
	return login
}

func TestEveryLoginProducesAndConsumes(t *testing.T) {
	b := bed.SecureKafka(t)
	logins := b.Logins()
	logins["restricted"] = b.Restricted()
	logins["TLS 1.2"] = changedLogin(logins["PEM"], "ssl.cipher.suites", "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384")
	unnamed := changedLogin(logins["PEM"], "ssl.endpoint.identification.algorithm", "")
	unnamed.Address = strings.Replace(unnamed.Address, "127.0.0.1", "localhost", 1)
	logins["no host name check"] = unnamed

	cache := filepath.Join(t.TempDir(), "tickets")
	host, _ := os.Hostname()
	bed.KDC(t).Ctl("kinit", "-c", cache, "-k", "-t", os.Getenv("TESTBED_KEYTAB"), "millrace/"+strings.ToLower(host))
	t.Setenv("KRB5CCNAME", cache)
	logins["ticket cache"] = changedLogin(logins["GSSAPI"], jaasName, "com.sun.security.auth.module.Krb5LoginModule required useTicketCache=true;")

	for name, login := range logins {
		topic := b.Topic()
		t.Run(name, func(t *testing.T) {
			ctx, producer := loggedIn(t, login, "producer")
			if err := producer.ProduceSync(ctx, &kgo.Record{Topic: topic, Value: []byte(name)}).FirstErr(); err != nil {
				t.Fatal(Explain(err))
			}
			ctx, consumer := loggedIn(t, login, "consumer", kgo.ConsumerGroup(topic), kgo.ConsumeTopics(topic))
			fetches := consumer.PollFetches(ctx)
			if got := fetches.Records(); len(got) != 1 || string(got[0].Value) != name {
				t.Errorf("consumed %v: %v", got, Explain(fetches.Err()))
			}
		})
	}
}

func TestJavaReadsEveryCompression(t *testing.T) {
	b := bed.SecureKafka(t)
	topic := b.Topic()
	var want, got []string
	for codec, name := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		want = append(want, strings.Repeat(name, 1000))
		login := bed.Login{Address: b.Address, Settings: map[string]string{"compression.type": name}}
		ctx, producer := loggedIn(t, login, "producer", kgo.RecordPartitioner(kgo.ManualPartitioner()))
		record, err := producer.ProduceSync(ctx, &kgo.Record{Topic: topic, Value: []byte(want[codec])}).First()
		if err != nil || int(record.Attrs.CompressionType()) != codec {
			t.Errorf("%s was sent with codec %d: %v", name, record.Attrs.CompressionType(), err)
		}
	}
	for _, record := range b.Consume(topic) {
		got = append(got, string(record.Value))
	}
	if !slices.Equal(got, want) {
		t.Errorf("Java read %.12q", got)
	}
}

func TestRefusalsSayWhatToDo(t *testing.T) {
	b := bed.SecureKafka(t)
	logins := b.Logins()
	explained := func(t *testing.T, err error, advice string) {
		t.Helper()
		err = Explain(err)
		t.Log(err)
		if !strings.Contains(component.Remedy(err), advice) || strings.Contains(err.Error(), b.Password) {
			t.Errorf("want a remedy with %q, and no password", advice)
		}
	}
	check := func(name string, login bed.Login, advice string) {
		t.Run(name, func(t *testing.T) {
			ctx, client := loggedIn(t, login, "producer", kgo.RequestRetries(0))
			explained(t, client.Ping(ctx), advice)
		})
	}
	for _, name := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		wrong := strings.Replace(logins[name].Settings[jaasName], b.Password, b.Password+"x", 1)
		check("wrong password for "+name, changedLogin(logins[name], jaasName, wrong), "credentials in sasl.jaas.config")
	}
	pem, plain, stranger := logins["PEM"], logins["PLAIN"], keystoretest.New(t).PEM
	at := func(address string, login bed.Login) bed.Login {
		return bed.Login{Address: address, Settings: login.Settings}
	}
	check("no certificate", changedLogin(pem, "ssl.keystore.location", ""), "ssl.keystore.location")
	check("untrusted certificate", changedLogin(pem, "ssl.keystore.location", stranger), "ssl.keystore.location")
	check("untrusted broker", changedLogin(pem, "ssl.truststore.location", stranger), "ssl.truststore.location")
	check("untrusted broker of any name", changedLogin(pem, "ssl.truststore.location", stranger, "ssl.endpoint.identification.algorithm", ""), "ssl.truststore.location")
	check("wrong host name", at(strings.Replace(pem.Address, "127.0.0.1", "localhost", 1), pem), "a name in its certificate")
	check("plain text to TLS", bed.Login{Address: pem.Address}, "security.protocol")
	check("TLS to plain text", at(b.Address, pem), "security.protocol")
	check("no login", at(plain.Address, pem), "security.protocol")
	check("login not wanted", at(b.Address, logins["GSSAPI"]), "security.protocol")
	check("mechanism not offered", changedLogin(at(logins["GSSAPI"].Address, plain),
		"security.protocol", "SASL_PLAINTEXT", "ssl.truststore.location", "", "ssl.truststore.type", ""), "sasl.mechanism")
	check("unknown service", changedLogin(logins["GSSAPI"], serviceName, "absent"), "the KDC knows that principal")
	check("another service", changedLogin(logins["GSSAPI"], serviceName, "hdfs"), "sasl.kerberos.service.name")

	topic := b.Topic()
	t.Run("transactions", func(t *testing.T) {
		ctx, client := loggedIn(t, b.Restricted(), "producer", kgo.TransactionalID(topic))
		_, _, err := client.ProducerID(ctx)
		explained(t, err, "delivery = at-least-once")
		ctx, client = loggedIn(t, plain, "producer", kgo.TransactionalID(topic))
		if _, _, err := client.ProducerID(ctx); err != nil {
			t.Errorf("another user is refused too: %v", err)
		}
	})
	t.Run("topic", func(t *testing.T) {
		ctx, client := loggedIn(t, b.Restricted(), "producer")
		explained(t, client.ProduceSync(ctx, &kgo.Record{Topic: "forbidden"}).FirstErr(), "the topic")
	})
	t.Run("group", func(t *testing.T) {
		ctx, client := loggedIn(t, b.Restricted(), "consumer", kgo.ConsumerGroup("forbidden"), kgo.ConsumeTopics(topic))
		explained(t, client.PollFetches(ctx).Err(), "consumer group")
	})
}
