package kafka

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"millrace/component"
)

// Explain adds a remedy to an error of connection, TLS, SASL or authorization. It returns any other as it is.
func Explain(err error) error {
	if err == nil || component.Remedy(err) != "" {
		return err
	}
	if advice := remedy(err); advice != "" {
		return component.WithRemedy(err, "%s", advice)
	}
	return err
}

const checkProtocol = "check that security.protocol is that of the broker's listener on this port"

var refusals = map[*kerr.Error]string{
	kerr.SaslAuthenticationFailed:           "check the credentials in sasl.jaas.config, and that the broker has them for this sasl.mechanism; with Kerberos, also sasl.kerberos.service.name",
	kerr.UnsupportedSaslMechanism:           "set sasl.mechanism to one of the listener's sasl.enabled.mechanisms",
	kerr.IllegalSaslState:                   checkProtocol,
	kerr.TopicAuthorizationFailed:           "have this user allowed to Describe the topic, and to Write or Read it",
	kerr.GroupAuthorizationFailed:           "have this user allowed to Read the consumer group",
	kerr.ClusterAuthorizationFailed:         "have this user allowed to Write the topic and, before Kafka 2.8, IdempotentWrite on the cluster",
	kerr.UnknownTopicOrPartition:            "check the name, or create the topic",
	kerr.FencedInstanceID:                   "give each collector a group.instance.id of its own",
	kerr.InconsistentGroupProtocol:          "choose a group.id of its own, or let the group's other members use the range or the round-robin assignor",
	kerr.InvalidSessionTimeout:              "set session.timeout.ms between the broker's group.min.session.timeout.ms and group.max.session.timeout.ms",
	kerr.InvalidTransactionTimeout:          "set transaction.timeout.ms within the broker's transaction.max.timeout.ms",
	kerr.ProducerFenced:                     "if this goes on, see that no other host runs on a copy of this state directory",
	kerr.TransactionalIDAuthorizationFailed: "have this user allowed to Write and Describe the transactional id, or set delivery = at-least-once",
}

func remedy(err error) string {
	if refusal, ok := errors.AsType[*kerr.Error](err); ok {
		return refusals[refusal]
	}
	network, _ := errors.AsType[*net.OpError](err)
	switch {
	case is[x509.HostnameError](err):
		return "reach the broker by a name in its certificate, or give ssl.endpoint.identification.algorithm an empty value"
	case is[x509.UnknownAuthorityError](err):
		return "set ssl.truststore.location to a file with the certificate of the brokers' authority"
	case is[x509.CertificateInvalidError](err):
		return "check the broker's certificate, and this host's clock"
	case is[tls.RecordHeaderError](err):
		return checkProtocol
	case network != nil && network.Op == "remote error" && strings.Contains(network.Err.Error(), "certificate"):
		return "set ssl.keystore.location to a key whose certificate the broker trusts"
	case network != nil && network.Op == "remote error": // any other TLS alert
		return "check ssl.keystore.location, ssl.enabled.protocols and ssl.cipher.suites against the broker's listener"
	case network != nil && network.Op == "dial":
		return "check that the broker is running, and that this host can reach both " + serversKey + " and the brokers' advertised.listeners"
	case is[*kgo.ErrFirstReadEOF](err), strings.Contains(err.Error(), "tls alert"):
		return checkProtocol
	case network != nil, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "if the broker is running, " + checkProtocol
	}
	return ""
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
