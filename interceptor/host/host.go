// Package host is the interceptor that names this host in a header.
package host

import (
	"context"
	"os"

	"millrace/component"
	"millrace/conf"
	"millrace/event"
	"millrace/interceptor"
	"millrace/interceptor/internal/stamp"
	"millrace/internal/hostinfo"
)

func init() {
	interceptor.Types.Register(interceptor.Spec{
		Type:    "host",
		Aliases: []string{"org.apache.flume.interceptor.HostInterceptor$Builder"},
		Summary: "Sets a header to this host's address or name, as they are when the agent starts.",
		New:     configure,
	})
}

type namer struct {
	header stamp.Header
	lookUp func() (string, error)
	name   string
}

func configure(o *conf.Options) interceptor.Interceptor {
	n := &namer{header: stamp.Configure(o, "hostHeader", stamp.Header{Name: "host"}), lookUp: hostinfo.FullName}
	if o.Bool("useIP", true, "Uses the address that the host's name resolves to, instead of its full name.") {
		n.lookUp = hostinfo.Address
	}
	return n
}

func (n *namer) Open(env component.Env) (err error) {
	if n.name, err = n.lookUp(); err != nil {
		env.Log.Warn("the header gets the host's name instead of its address", "cause", err)
		n.name, err = os.Hostname()
	}
	return err
}

func (n *namer) Close() error { return nil }

func (n *namer) Intercept(_ context.Context, b *event.Batch) error {
	n.header.SetAll(b, n.name)
	return nil
}
