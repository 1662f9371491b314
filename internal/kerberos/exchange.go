package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/krberror"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"

	"millrace/component"
)

const checkKDC = "check that the KDC named in krb5.conf is running and reachable"

// tickets is a ticket-granting ticket and one service ticket.
type tickets struct {
	conf         *config.Config
	cache        credentials.CCache
	refresh, end time.Time
}

type ticket struct {
	messages.Ticket
	key types.EncryptionKey
	end time.Time
}

func ticketIn(reply messages.KDCRepFields) ticket {
	return ticket{reply.Ticket, reply.DecryptedEncPart.Key, reply.DecryptedEncPart.EndTime}
}

func (l *Login) fetch(service string) (*tickets, error) {
	conf, err := loadConfig()
	if err != nil {
		return nil, err
	}
	logIn := l.logInWithKeytab
	if l.keytab == "" {
		logIn = l.logInWithCache
	}
	user, granting, err := logIn(conf)
	if err != nil {
		return nil, err
	}
	defer user.Destroy() // a referral to another realm starts a session
	granted, err := serviceTicket(user, granting, service)
	if err != nil {
		return nil, advise(err, "check that the KDC knows that principal, and that "+l.names.Server+" has the server's full host name")
	}

	result := &tickets{conf: conf, end: granted.end, refresh: time.Now().Add(time.Until(granted.end) / 2)}
	result.cache.DefaultPrincipal.Realm = user.Credentials.Domain()
	result.cache.DefaultPrincipal.PrincipalName = user.Credentials.CName()
	for _, t := range []ticket{granting, granted} {
		entry := &credentials.Credential{Key: t.key, EndTime: t.end}
		entry.Server.Realm, entry.Server.PrincipalName = t.Realm, t.SName
		if entry.Ticket, err = t.Marshal(); err != nil {
			return nil, err
		}
		result.cache.Credentials = append(result.cache.Credentials, entry)
	}
	return result, nil
}

func (l *Login) keytabClient(conf *config.Config) (*client.Client, error) {
	data, err := os.ReadFile(l.keytab)
	if err != nil {
		return nil, component.WithRemedy(fmt.Errorf("read the keytab: %w", err),
			"check %s, and that the agent's user may read the file", l.names.Keytab)
	}
	keys := keytab.New()
	if keys.Unmarshal(data) != nil { // that error quotes the keys
		return nil, component.WithRemedy(fmt.Errorf("%s is not a keytab, or is damaged", l.keytab), "export it again")
	}
	name, realm, _ := strings.Cut(l.principal, "@")
	realm = cmp.Or(realm, conf.LibDefaults.DefaultRealm)
	for _, entry := range keys.Entries {
		if entry.Principal.Realm == realm && strings.Join(entry.Principal.Components, "/") == name {
			// Active Directory does not answer the FAST negotiation.
			return client.NewWithKeytab(name, realm, keys, conf, client.DisablePAFXFAST(true)), nil
		}
	}
	return nil, component.WithRemedy(fmt.Errorf("%s has no key for %s@%s", l.keytab, name, realm),
		"set %s to one that klist -k shows", l.names.Principal)
}

func (l *Login) logInWithKeytab(conf *config.Config) (*client.Client, ticket, error) {
	user, err := l.keytabClient(conf)
	if err != nil {
		return nil, ticket{}, err
	}
	realm := user.Credentials.Domain()
	request, err := messages.NewASReqForTGT(realm, conf, user.Credentials.CName())
	if err != nil {
		return nil, ticket{}, err
	}
	reply, err := user.ASExchange(realm, request, 0)
	if err != nil {
		return nil, ticket{}, advise(fmt.Errorf("log in as %s: %w", l.principal, err),
			"check that the keytab holds the principal's current key, and that this host's clock is right")
	}
	return user, ticketIn(reply.KDCRepFields), nil
}

func (l *Login) logInWithCache(conf *config.Config) (*client.Client, ticket, error) {
	cache, err := l.loadTicketCache()
	if err != nil {
		return nil, ticket{}, err
	}
	entry, ok := cache.GetEntry(grantingService(cache.GetClientRealm()))
	if !ok || time.Now().After(entry.EndTime) {
		return nil, ticket{}, l.adviseKinit(errors.New("the ticket cache is empty or has expired"))
	}
	granting := ticket{key: entry.Key, end: entry.EndTime}
	if err := granting.Unmarshal(entry.Ticket); err != nil {
		return nil, ticket{}, err
	}
	user, err := client.NewFromCCache(cache, conf)
	return user, granting, err
}

func serviceTicket(user *client.Client, granting ticket, service string) (ticket, error) {
	home := user.Credentials.Domain()
	name, realm := types.ParseSPNString(service)
	realm = cmp.Or(realm, user.Config.ResolveRealm(name.NameString[len(name.NameString)-1]), home)
	if realm != home {
		_, reply, err := user.TGSREQGenerateAndExchange(grantingService(realm), home, granting.Ticket, granting.key, false)
		if err != nil {
			return ticket{}, err
		}
		granting = ticketIn(reply.KDCRepFields)
	}
	_, reply, err := user.TGSREQGenerateAndExchange(name, realm, granting.Ticket, granting.key, false)
	return ticketIn(reply.KDCRepFields), err
}

func grantingService(realm string) types.PrincipalName {
	return types.NewPrincipalName(nametype.KRB_NT_SRV_INST, "krbtgt/"+realm)
}

func (l *Login) adviseKinit(err error) error {
	return component.WithRemedy(err, "set %s and %s, or run kinit with a FILE: cache in KRB5CCNAME", l.names.Principal, l.names.Keytab)
}

// advise tells a KDC that is out of reach from one that said no.
func advise(err error, ifRefused string) error {
	if e, ok := errors.AsType[krberror.Krberror](err); ok && (e.RootCause == krberror.NetworkingError || e.RootCause == krberror.ConfigError) {
		return component.WithRemedy(err, checkKDC)
	}
	return component.WithRemedy(err, "%s", ifRefused)
}
