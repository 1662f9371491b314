package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	gss "github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/spnego"
	"github.com/jcmturner/gokrb5/v8/types"
	"github.com/twmb/franz-go/pkg/sasl"

	"millrace/internal/kerberos"
)

// gssapi is Kerberos as a SASL mechanism (RFC 4752). Kafka uses none of its security layers.
type gssapi struct {
	login   *kerberos.Login
	service string
}

func (gssapi) Name() string { return "GSSAPI" }

// ticketPatience is how long a broker has to accept a ticket. A mechanism is not told of a refusal.
const ticketPatience = 10 * time.Second

func (g gssapi) Authenticate(ctx context.Context, address string) (sasl.Session, []byte, error) {
	broker := kerberos.ServicePrincipal(ctx, g.service+"/_HOST", address)
	user, err := g.login.Client(ctx, broker)
	if err != nil {
		return nil, nil, err
	}
	defer user.Destroy()
	ticket, key, err := user.GetServiceTicket(broker)
	if err != nil {
		return nil, nil, fmt.Errorf("get a Kerberos ticket for %s: %w", broker, err)
	}
	token, err := spnego.NewKRB5TokenAPREQ(user, ticket, key, []int{gss.ContextFlagInteg, gss.ContextFlagConf}, nil)
	if err != nil {
		return nil, nil, err
	}
	request, err := token.Marshal()
	return gssapiSession{key, time.AfterFunc(ticketPatience, func() { g.login.Forget(broker) })}, request, err
}

type gssapiSession struct {
	key     types.EncryptionKey
	refused *time.Timer
}

// Challenge answers the broker's offer of security layers, whose signature proves that it could read the ticket.
func (s gssapiSession) Challenge(message []byte) (done bool, answer []byte, err error) {
	s.refused.Stop()
	var offer gss.WrapToken
	if err := offer.Unmarshal(message, true); err != nil {
		return false, nil, fmt.Errorf("read the broker's Kerberos answer, which must use AES: %w", err)
	}
	if _, err := offer.Verify(s.key, keyusage.GSSAPI_ACCEPTOR_SEAL); err != nil {
		return false, nil, fmt.Errorf("the broker did not prove its Kerberos identity: %w", err)
	}
	const noLayer = 1
	if len(offer.Payload) != 4 || offer.Payload[0]&noLayer == 0 {
		return false, nil, errors.New("the broker insists on a Kerberos security layer")
	}
	choice, err := gss.NewInitiatorWrapToken([]byte{noLayer, 0, 0, 0}, s.key)
	if err != nil {
		return false, nil, err
	}
	answer, err = choice.Marshal()
	return true, answer, err
}
