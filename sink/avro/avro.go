// Package avro is the sink that sends events to another agent over Flume's Avro RPC.
package avro

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"strconv"
	"strings"
	"time"

	"millrace/component"
	"millrace/conf"
	"millrace/event"
	"millrace/internal/avroevent"
	"millrace/internal/avrorpc"
	"millrace/internal/tlsconf"
	"millrace/sink"
	"millrace/sink/direct"
)

func init() {
	sink.Types.Register(sink.Spec{
		Type:    "avro",
		Aliases: []string{"org.apache.flume.sink.AvroSink"},
		Summary: "Sends events to the avro source of Flume or millrace, at least once.",
		New:     configure,
	})
}

const (
	callBytes = 4 << 20 // unless one event is larger
	// A server or a firewall may have dropped a connection that was idle this long.
	longestIdle = time.Minute
)

type sender struct {
	direct.Sink
	host       string
	dialer     avrorpc.Dialer
	security   tlsconf.Settings
	batchSize  int
	resetAfter time.Duration

	client          *avrorpc.Client
	connected, used time.Time
	encoded         []byte
}

func configure(o *conf.Options) sink.Sink {
	s := &sender{host: strings.Trim(o.Required("hostname", "The other agent's host."), "[]")}
	s.dialer.Address = net.JoinHostPort(s.host, conf.Typed(o, conf.Option{Key: "port", Type: "number", Required: true, Meaning: "The port of its avro source."},
		func(text string) (string, error) {
			if port, err := strconv.ParseUint(text, 10, 16); err != nil || port == 0 {
				return "", errors.New("expected a port from 1 to 65535")
			}
			return text, nil
		}))
	s.batchSize = int(o.Count("batch-size", 100, "The most events in one call to Flume, whose channel must take as many at once. millrace is sent whole batches."))
	if s.batchSize == 0 {
		o.Errorf("batch-size", "must be 1 or more")
	}
	s.dialer.ConnectTimeout = timeout(o, "connect-timeout", "The time to connect and shake hands.")
	s.dialer.RequestTimeout = timeout(o, "request-timeout", "The time for one call. After it the events are sent again.")
	s.resetAfter = o.Duration("reset-connection-interval", "0", time.Second, "Reconnects this often, so that a load balancer can spread the load. 0 is never.")
	s.dialer.Compressed = o.Choice("compression-type", "It must be the same at the source.", "none", "deflate") == "deflate"
	if s.dialer.Level = int(o.Count("compression-level", 6, "For deflate: from 0, none, to 9.")); s.dialer.Level > 9 {
		o.Errorf("compression-level", "must be from 0 to 9")
	}
	s.security = tlsconf.Client(o)
	o.Ignored("One connection makes one call at a time, which keeps the events in order.", "maxIoWorkers")
	return s
}

func timeout(o *conf.Options, key, meaning string) time.Duration {
	d := o.Duration(key, "20000", time.Millisecond, meaning)
	if d < time.Second {
		o.Warnf(key, "is under a second, so as in Flume the default of 20000 milliseconds applies")
		return 20 * time.Second
	}
	return d
}

func (s *sender) Open(env component.Env) (err error) {
	s.Env = env
	if s.dialer.TLS, err = s.security.Load(); s.dialer.TLS != nil {
		s.dialer.TLS.ServerName = s.host
	}
	return err
}

func (s *sender) Close() error {
	s.disconnect()
	return nil
}

func (s *sender) disconnect() {
	if s.client != nil {
		s.client.Close()
		s.client = nil
	}
}

// Places implements component.Locator.
func (s *sender) Places() []string { return []string{"avro://" + s.dialer.Address} }

// Probe implements component.Prober.
func (s *sender) Probe(ctx context.Context) ([]string, error) {
	defer s.disconnect()
	if err := s.Open(component.Env{}); err != nil {
		return nil, err
	}
	if err := s.connect(ctx); err != nil {
		return nil, err
	}
	return []string{"an avro source answers at " + s.dialer.Address}, nil
}

func (s *sender) connect(ctx context.Context) (err error) {
	now := time.Now()
	if now.Sub(s.used) > longestIdle || s.resetAfter > 0 && now.Sub(s.connected) > s.resetAfter {
		s.disconnect()
	}
	if s.used = now; s.client == nil {
		s.connected = now
		s.client, err = s.dialer.Dial(ctx)
	}
	return err
}

func (s *sender) Write(ctx context.Context, b *event.Batch) error {
	return s.InSteps(b, func(events []event.Event) (int, error) {
		if err := s.connect(ctx); err != nil {
			return 0, err
		}
		most, room := s.batchSize, math.MaxInt32
		if s.client.Limit > 0 {
			most, room = len(events), s.client.Limit-avrorpc.CallOverhead
		}
		count := s.encode(b, events[:min(most, len(events))], min(room, callBytes))
		if e := events[0]; len(s.encoded) > room {
			b.Reject(&e, "too_large", fmt.Sprintf("the event has %d bytes, and maxRequestBytes at %s is %d", len(s.encoded), s.dialer.Address, s.client.Limit))
			return 1, nil
		}
		err := s.client.Send(ctx, count, s.encoded)
		if err != nil {
			s.disconnect()
		}
		return count, err
	})
}

// encode takes as many events as fit in room, and at least one.
func (s *sender) encode(b *event.Batch, events []event.Event, room int) (count int) {
	s.encoded = s.encoded[:0]
	for i := range events {
		before := len(s.encoded)
		if s.encoded = avroevent.Append(s.encoded, b, &events[i]); i > 0 && len(s.encoded) > room {
			s.encoded = s.encoded[:before]
			return i
		}
	}
	return len(events)
}
