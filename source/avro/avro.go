// Package avro is the source that takes events over Flume's Avro RPC.
package avro

import (
	"errors"
	"io"

	"millrace/conf"
	"millrace/event"
	"millrace/internal/avrorpc"
	"millrace/internal/tlsconf"
	"millrace/source"
	"millrace/source/internal/intake"
)

func init() {
	source.Types.Register(source.Spec{
		Type:    "avro",
		Aliases: []string{"org.apache.flume.source.AvroSource"},
		Summary: "Takes events from the avro sink of Flume or millrace, and from Flume's clients. It answers OK once they are durable.",
		New:     configure,
	})
}

type server struct {
	*intake.Server
	compressed bool
	filter     filter
	requests   *intake.Requests
}

func configure(o *conf.Options) source.Source {
	s := &server{Server: intake.NewServer(o, "10m", o.Required("bind", intake.HostMeaning), intake.Port(o))}
	s.Handle, s.Answers = s.handle, true
	s.compressed = o.Choice("compression-type", "It must be the same at the sender.", "none", "deflate") == "deflate"
	const key = "maxRequestBytes"
	s.requests = intake.NewRequests(o.Size(key, "64MiB", "A larger call, once inflated, is refused. At most 1GiB."), key)
	s.Security, s.filter = tlsconf.Server(o), declareFilter(o)
	o.Ignored("Each connection is served on its own.", "threads")
	return s
}

func (s *server) handle(c *intake.Conn) error {
	if !s.filter.allows(c.Peer()) {
		return errors.New("ipFilterRules deny this sender")
	}
	session, err := avrorpc.Accept(c, s.TLS, s.compressed, s.requests.Limit)
	for err == nil {
		var call io.Reader
		if call, err = session.Next(); err != nil {
			break
		}
		refusal := s.receive(session, call)
		if err = session.Answer(refusal); errors.Is(refusal, intake.ErrStopping) {
			break
		} else if err == nil && refusal != nil {
			s.Refused(c.RemoteAddr().String(), refusal)
		}
	}
	return err
}

func (s *server) receive(session *avrorpc.Session, in io.Reader) error {
	request := s.requests.Begin()
	defer request.End()
	if err := request.Gather(in); err != nil {
		return err
	}
	call, err := session.Parse(request.Data)
	if call == nil {
		return err
	}
	return s.Deliver(intake.Patience, func(b *event.Batch) error { return call.Decode(b, intake.MaxEvents) })
}
