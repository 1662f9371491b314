// Package hostinfo names this host the way Java's InetAddress.getLocalHost does.
package hostinfo

import (
	"context"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"
)

const lookupTimeout = 5 * time.Second

// Address returns the address that the host's name resolves to, IPv4 if it has one.
func Address() (string, error) {
	name, err := os.Hostname()
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	addresses, err := net.DefaultResolver.LookupIP(ctx, "ip", name)
	if err != nil {
		return "", fmt.Errorf("the host's name %q has no address; add it to /etc/hosts", name)
	}
	return addresses[max(0, slices.IndexFunc(addresses, func(ip net.IP) bool { return ip.To4() != nil }))].String(), nil
}

// FullName returns the name that Address maps back to, or else the host's own name.
func FullName() (string, error) {
	if address, err := Address(); err == nil {
		ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
		defer cancel()
		if names, _ := net.DefaultResolver.LookupAddr(ctx, address); len(names) > 0 {
			return strings.TrimSuffix(names[0], "."), nil
		}
	}
	return os.Hostname()
}
