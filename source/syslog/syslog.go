// Package syslog has the sources that take syslog messages, in the forms of RFC 3164 and RFC 5424.
package syslog

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"net/netip"
	"strconv"
	"time"

	"millrace/conf"
	"millrace/event"
	"millrace/internal/tlsconf"
	"millrace/source"
	"millrace/source/internal/intake"
	"millrace/source/internal/lines"
)

func init() {
	source.Types.Register(source.Spec{
		Type:    "syslogtcp",
		Aliases: []string{"org.apache.flume.source.SyslogTcpSource"},
		Summary: "Takes syslog messages on a TCP port, one to a line.",
		New:     configureTCP,
	})
	source.Types.Register(source.Spec{
		Type:    "multiport_syslogtcp",
		Aliases: []string{"org.apache.flume.source.MultiportSyslogTCPSource"},
		Summary: "Takes syslog messages on several TCP ports, one to a line.",
		New:     configureMultiport,
	})
	source.Types.Register(source.Spec{
		Type:    "syslogudp",
		Aliases: []string{"org.apache.flume.source.SyslogUDPSource"},
		Summary: "Takes syslog messages on a UDP port.",
		New:     configureUDP,
	})
}

func configureTCP(o *conf.Options) source.Source {
	return newServer(o, singlePortParser(o), "", o.Required("host", intake.HostMeaning), intake.Port(o))
}

func configureMultiport(o *conf.Options) source.Source {
	var ports []int
	for _, text := range o.RequiredList("ports", "The ports to listen on.") {
		port, err := intake.ParsePort(text)
		if ports = append(ports, port); err != nil {
			o.Errorf("ports", "cannot use %q: %v", text, err)
		}
	}
	portHeader := o.String("portHeader", "", "The name of a header for the port that the message came to.")
	intake.IgnoreCharset(o, "charset.default")
	for _, port := range o.Map("charset.port", "Has no effect: bytes pass unchanged.") {
		intake.IgnoreCharset(o, "charset.port."+port.Name)
	}
	o.Ignored("Reads and batches are sized by the load.", "batchSize", "numProcessors", "readBufferBytes", "readBufferSize")
	return newServer(o, multiportParser(o), portHeader, o.String("host", "0.0.0.0", intake.HostMeaning), ports...)
}

func newServer(o *conf.Options, p *parser, portHeader, host string, ports ...int) *intake.Server {
	// Such senders notice a closed connection only by losing a message, so idle ones are kept long.
	s := intake.NewServer(o, "1d", host, ports...)
	s.Security = tlsconf.Server(o)
	limit := intake.LineLimit{Key: "eventSize"}
	limit.Bytes = lines.Limit(o, limit.Key, "1MiB", "A longer message is rejected.")
	peers := declarePeerHeaders(o)
	s.Handle = func(c *intake.Conn) (err error) {
		var in io.Reader = c
		if s.TLS != nil {
			if in, err = tlsconf.Handshake(tls.Server(c, s.TLS)); err != nil {
				return err
			}
		}
		headers := peers.of(c.Peer())
		if portHeader != "" {
			headers = append(headers, header{portHeader, []byte(strconv.Itoa(c.LocalAddr().(*net.TCPAddr).Port))})
		}
		return intake.ReadLines(in, limit, func(chunk intake.Chunk) error {
			return s.Put(func(b *event.Batch) {
				now := time.Now()
				for line := range chunk.Lines() {
					if line.Reason != "" {
						line.Reject(b)
					} else {
						p.add(b, line.Text, headers, now)
					}
				}
			})
		})
	}
	return s
}

func configureUDP(o *conf.Options) source.Source {
	r := intake.NewReceiver(o.String("host", "0.0.0.0", intake.HostMeaning), intake.Port(o))
	p, peers := singlePortParser(o), declarePeerHeaders(o)
	known := map[netip.Addr][]header{}
	r.Handle = func(datagram []byte, from netip.AddrPort) error {
		headers, ok := known[from.Addr()]
		if !ok {
			if len(known) >= 100_000 {
				clear(known)
			}
			headers = peers.of(from.Addr())
			known[from.Addr()] = headers
		}
		return r.Put(func(b *event.Batch) {
			for len(datagram) > 0 {
				var text []byte
				text, datagram = cutMessage(datagram)
				p.add(b, text, headers, time.Now())
			}
		})
	}
	return r
}

// cutMessage ends a message before the next line that has a priority. Other lines, such as a stack trace, are part of it.
func cutMessage(datagram []byte) (text, rest []byte) {
	for rest = datagram; len(rest) > 0; {
		_, rest, _ = bytes.Cut(rest, []byte("\n"))
		if priority, _ := cutPriority(rest); priority != nil {
			break
		}
	}
	return bytes.TrimRight(datagram[:len(datagram)-len(rest)], "\n"), rest
}

type header struct {
	name  string
	value []byte
}

// peerHeaders names the headers that say who sent a message.
type peerHeaders struct{ ip, name string }

func declarePeerHeaders(o *conf.Options) peerHeaders {
	return peerHeaders{
		o.String("clientIPHeader", "", "The name of a header for the sender's address."),
		o.String("clientHostnameHeader", "", "The name of a header for the sender's name in the DNS."),
	}
}

func (p peerHeaders) of(ip netip.Addr) (headers []header) {
	if p.ip != "" {
		headers = append(headers, header{p.ip, []byte(ip.String())})
	}
	if p.name != "" {
		headers = append(headers, header{p.name, []byte(intake.HostName(ip))})
	}
	return headers
}
