// Package http is the sink that posts each event's body to a URL.
package http

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"millrace/component"
	"millrace/conf"
	"millrace/event"
	"millrace/sink"
	"millrace/sink/direct"
)

func init() {
	sink.Types.Register(sink.Spec{
		Type:    "http",
		Aliases: []string{"org.apache.flume.sink.http.HttpSink"},
		Summary: "Posts each event's body in a request of its own, in order and at least once.",
		New:     configure,
	})
}

type poster struct {
	direct.Sink
	endpoint *url.URL // may hold a password or a token, so only its host is ever shown
	header   http.Header
	// Used without a Client, so no redirect is followed. One may turn the POST into a GET, whose success would mean nothing.
	transport http.Transport
	timeout   time.Duration // for a whole exchange
	policy    policy
}

func configure(o *conf.Options) sink.Sink {
	p := &poster{}
	p.endpoint = conf.Typed(o, conf.Option{Key: "endpoint", Type: "secret", Required: true, Secret: true,
		Meaning: "The URL. A user and password in it are sent as basic authentication."}, parseEndpoint)
	connect := timeout(o, "connectTimeout", "The time to connect.")
	request := timeout(o, "requestTimeout", "The time for one request, beyond that.")
	p.timeout = connect + request
	p.transport = http.Transport{
		DialContext:           (&net.Dialer{Timeout: connect}).DialContext,
		ResponseHeaderTimeout: request,
		IdleConnTimeout:       30 * time.Second,
		DisableCompression:    true,
		WriteBufferSize:       64 << 10, // so that most requests take one write
	}
	p.header = http.Header{
		"Content-Type": {o.String("contentTypeHeader", "text/plain", "The Content-Type of each request.")},
		"Accept":       {o.String("acceptHeader", "text/plain", "Its Accept header.")},
	}
	if p.endpoint != nil && p.endpoint.User != nil {
		password, _ := p.endpoint.User.Password()
		(&http.Request{Header: p.header}).SetBasicAuth(p.endpoint.User.Username(), password)
	}
	p.policy = declarePolicy(o)
	return p
}

func timeout(o *conf.Options, key, meaning string) time.Duration {
	d := o.Duration(key, "5000", time.Millisecond, meaning)
	if d == 0 {
		o.Errorf(key, "must be more than 0")
	}
	return d
}

func parseEndpoint(text string) (*url.URL, error) {
	endpoint, err := url.Parse(text)
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errors.New("expected a URL that begins with http:// or https://")
	}
	return endpoint, nil
}

func (p *poster) Close() error {
	p.transport.CloseIdleConnections()
	return nil
}

// Places implements component.Locator.
func (p *poster) Places() []string { return []string{p.endpoint.Scheme + "://" + p.endpoint.Host} }

func (p *poster) Write(ctx context.Context, b *event.Batch) error {
	return p.InSteps(b, func(events []event.Event) (int, error) {
		e := events[0]
		status, err := p.post(ctx, b.Body(&e))
		if err != nil {
			return 0, fmt.Errorf("post to %s: %w", p.endpoint.Host, err)
		}
		if again := p.policy.retries(status); again || status/100 != 2 {
			answer := fmt.Errorf("%s answered %d %s", p.endpoint.Host, status, http.StatusText(status))
			if again {
				return 0, component.WithRemedy(answer, "see to the endpoint, or to go on after such an answer set rollback.%d = false", status)
			}
			b.Reject(&e, "refused", answer.Error())
		}
		return 1, nil
	})
}

var errTimeout = errors.New("no answer within connectTimeout and requestTimeout")

func (p *poster) post(ctx context.Context, body []byte) (status int, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, p.timeout, errTimeout)
	defer cancel()
	request := http.Request{Method: http.MethodPost, URL: p.endpoint, Header: p.header, ContentLength: int64(len(body))}
	if len(body) > 0 {
		body := bytes.Clone(body) // after an early answer the transport may still be reading it
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		request.Body, _ = request.GetBody()
	}
	response, err := p.transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return 0, err
	}
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10) // so that the connection can be used again
	_ = response.Body.Close()
	return response.StatusCode, nil
}
