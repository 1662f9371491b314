package netcat

import (
	"bytes"
	"net/netip"

	"millrace/conf"
	"millrace/event"
	"millrace/source"
	"millrace/source/internal/intake"
)

func init() {
	source.Types.Register(source.Spec{
		Type:    "netcatudp",
		Aliases: []string{"org.apache.flume.source.NetcatUdpSource"},
		Summary: "Listens on a UDP port. Each line of a datagram is an event.",
		New:     configureUDP,
	})
}

func configureUDP(o *conf.Options) source.Source {
	r := intake.NewReceiver(o.String("bind", "0.0.0.0", intake.HostMeaning), intake.Port(o))
	header := o.String("remoteAddress", "", "The name of a header for the sender's address, written `/ip:port`.")
	address := []byte("/")
	r.Handle = func(datagram []byte, from netip.AddrPort) error {
		address = from.AppendTo(address[:1])
		return r.Put(func(b *event.Batch) {
			for line := range bytes.Lines(datagram) {
				if e := b.Append(bytes.TrimSuffix(line, []byte("\n")), 0); header != "" {
					b.SetHeader(e, header, address)
				}
			}
		})
	}
	return r
}
