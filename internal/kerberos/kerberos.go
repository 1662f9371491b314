// Package kerberos obtains service tickets, from a keytab or the ticket cache.
//
// It never renews a ticket. It logs in again, reading its files afresh, so
// that it outlasts any ticket lifetime, KDC outage and keytab rotation. It also
// keeps no gokrb5 session, which would run a goroutine and, after an outage,
// try to renew its expired ticket until the renewable life was over.
package kerberos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"

	"millrace/component"
)

// Names are what a user sets, for the advice in errors.
type Names struct{ Principal, Keytab, Server string }

// Login is one identity. It is safe for concurrent use.
type Login struct {
	principal, keytab string // both empty for the ticket cache
	names             Names

	mu      sync.Mutex
	tickets map[string]*tickets // by service principal
}

// New checks the local files of a login, without a word to the KDC. With no
// keytab, the identity is whoever holds the ticket cache.
func New(principal, keytab string, names Names) (*Login, error) {
	if (principal == "") != (keytab == "") {
		return nil, component.WithRemedy(errors.New("a Kerberos login needs both a principal and a keytab"),
			"set %s and %s, or neither to use the ticket cache", names.Principal, names.Keytab)
	}
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	l := &Login{principal: withHost(principal, host), keytab: keytab, names: names, tickets: map[string]*tickets{}}
	conf, err := loadConfig()
	if err == nil && keytab != "" {
		_, err = l.keytabClient(conf)
	}
	return l, err
}

// ServicePrincipal replaces _HOST in a pattern such as nn/_HOST@REALM with the
// name of the server at address.
func ServicePrincipal(ctx context.Context, pattern, address string) string {
	host, _, _ := net.SplitHostPort(address)
	if net.ParseIP(host) != nil && strings.Contains(pattern, "/_HOST") {
		if names, _ := net.DefaultResolver.LookupAddr(ctx, host); len(names) > 0 {
			host = strings.TrimSuffix(names[0], ".")
		}
	}
	return withHost(pattern, host)
}

func withHost(pattern, host string) string {
	return strings.Replace(pattern, "/_HOST", "/"+strings.ToLower(host), 1)
}

// Client returns a new client that holds a ticket for the service.
func (l *Login) Client(ctx context.Context, service string) (*client.Client, error) {
	type result struct {
		tickets *tickets
		err     error
	}
	done := make(chan result, 1)
	// gokrb5 takes no context, but gives up on a KDC after five seconds.
	go func() {
		t, err := l.ticketsFor(ctx, service)
		done <- result{t, err}
	}()
	select {
	case <-ctx.Done():
		return nil, component.WithRemedy(fmt.Errorf("get a Kerberos ticket for %s: %w", service, context.Cause(ctx)), checkKDC)
	case r := <-done:
		if r.err != nil {
			return nil, fmt.Errorf("get a Kerberos ticket for %s: %w", service, r.err)
		}
		return client.NewFromCCache(&r.tickets.cache, r.tickets.conf)
	}
}

// Forget drops a ticket that its service has turned down.
func (l *Login) Forget(service string) {
	// Whoever holds the lock may be waiting for the KDC, and the next refusal will do as well.
	if l.mu.TryLock() {
		delete(l.tickets, service)
		l.mu.Unlock()
	}
}

func (l *Login) ticketsFor(ctx context.Context, service string) (*tickets, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	old := l.tickets[service]
	if old != nil && time.Now().Before(old.refresh) {
		return old, nil
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	fresh, err := l.fetch(service)
	if err == nil {
		l.tickets[service] = fresh
		return fresh, nil
	}
	if old != nil && time.Until(old.end) > time.Second {
		old.refresh = time.Now().Add(time.Until(old.end) / 10) // not a wait for the KDC on every call
		return old, nil
	}
	return nil, err
}

func loadConfig() (*config.Config, error) {
	path, _, _ := strings.Cut(cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"), ":")
	conf, err := config.Load(path)
	if _, harmless := errors.AsType[config.UnsupportedDirective](err); err != nil && !harmless {
		return nil, component.WithRemedy(fmt.Errorf("read %s: %w", path, err), "set KRB5_CONFIG to the cluster's krb5.conf")
	}
	conf.LibDefaults.RenewLifetime = 0
	return conf, nil
}

func (l *Login) loadTicketCache() (cache *credentials.CCache, err error) {
	path := strings.TrimPrefix(cmp.Or(os.Getenv("KRB5CCNAME"), fmt.Sprint("/tmp/krb5cc_", os.Getuid())), "FILE:")
	defer func() {
		// gokrb5 reads past the end of a file that kinit is still writing.
		if recover() != nil {
			err = errors.New("it is cut short")
		}
		if err != nil {
			err = l.adviseKinit(fmt.Errorf("read the ticket cache %s: %w", path, err))
		}
	}()
	return credentials.LoadCCache(path)
}
