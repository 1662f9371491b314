package intake

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"syscall"
	"time"

	"millrace/component"
	"millrace/conf"
)

// listener is what Server and Receiver have in common.
type listener struct {
	Queue
	network   string
	addresses []string
}

// Port declares the option port.
func Port(o *conf.Options) int {
	return conf.Typed(o, conf.Option{Key: "port", Type: "number", Required: true, Meaning: "The port to listen on. With 0 the system picks one, which is logged."}, ParsePort)
}

// ParsePort reads a port's number.
func ParsePort(text string) (int, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return 0, errors.New("expected a port from 0 to 65535")
	}
	return int(port), nil
}

// errorPause keeps a socket that fails at once from being tried in a tight loop.
const errorPause = 100 * time.Millisecond

// HostMeaning describes the option that names the address to listen on.
const HostMeaning = "The host name or address to listen on; 0.0.0.0 is all."

func (l *listener) locate(network, host string, ports ...int) {
	l.network = network
	for _, port := range ports {
		l.addresses = append(l.addresses, net.JoinHostPort(strings.Trim(host, "[]"), strconv.Itoa(port)))
	}
	l.Origin = strings.Join(l.Places(), " ")
}

// Places implements component.Locator.
func (l *listener) Places() (places []string) {
	for _, address := range l.addresses {
		places = append(places, l.network+"://"+address)
	}
	return places
}

// open opens the queue, and has listen bind each address.
func (l *listener) open(env component.Env, listen func(address string) (net.Addr, error)) error {
	if env.Once {
		return component.WithRemedy(fmt.Errorf("it listens on %s, so it never finishes", l.Origin), "run without --once, and stop the agent with SIGTERM")
	}
	if err := l.Open(env); err != nil {
		return err
	}
	for _, address := range l.addresses {
		switch bound, err := listen(address); {
		case errors.Is(err, syscall.EADDRINUSE):
			return component.WithRemedy(err, "stop the program that has the port, or choose another")
		case errors.Is(err, syscall.EACCES):
			return component.WithRemedy(err, "a port below 1024 needs CAP_NET_BIND_SERVICE; grant that, or choose another")
		case err != nil:
			return component.WithRemedy(err, "give an address of this host, or 0.0.0.0")
		default:
			env.Log.Info("listening", "address", bound.String(), "network", l.network)
		}
	}
	return nil
}

// HostName returns the name that an address has in both directions of the DNS, or else the address.
func HostName(ip netip.Addr) string {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	names, _ := net.DefaultResolver.LookupAddr(ctx, ip.String())
	for _, name := range names {
		confirmed, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", name)
		for _, other := range confirmed {
			if other.Unmap() == ip {
				return strings.TrimSuffix(name, ".")
			}
		}
	}
	return ip.String()
}
