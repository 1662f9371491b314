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
	client   http.Client
	policy   policy
}

func configure(o *conf.Options) sink.Sink {
	p := &poster{}
	p.endpoint = conf.Typed(o, conf.Option{Key: "endpoint", Type: "secret", Required: true, Secret: true,
		Meaning: "The URL. A user and password in it are sent as basic authentication."}, parseEndpoint)
	connect := o.Duration("connectTimeout", "5000", time.Millisecond, "The time to connect.")
	request := o.Duration("requestTimeout", "5000", time.Millisecond, "The time for one request, beyond that.")
	if connect == 0 || request == 0 {
		o.Errorf(map[bool]string{true: "connectTimeout", false: "requestTimeout"}[connect == 0], "must be more than 0")
	}
	p.client = http.Client{
		Timeout:   connect + request,
		Transport: &http.Transport{DialContext: (&net.Dialer{Timeout: connect}).DialContext, ResponseHeaderTimeout: request, IdleConnTimeout: 30 * time.Second, DisableCompression: true},
		// A redirect may turn the POST into a GET, whose success would mean nothing.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	p.header = http.Header{
		"Content-Type": {o.String("contentTypeHeader", "text/plain", "The Content-Type of each request.")},
		"Accept":       {o.String("acceptHeader", "text/plain", "Its Accept header.")},
	}
	p.policy = declarePolicy(o)
	return p
}

func parseEndpoint(text string) (*url.URL, error) {
	endpoint, err := url.Parse(text)
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errors.New("expected a URL that begins with http:// or https://")
	}
	return endpoint, nil
}

func (p *poster) Close() error {
	p.client.CloseIdleConnections()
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

func (p *poster) post(ctx context.Context, body []byte) (status int, err error) {
	// A copy, because after an early answer the transport may still be reading it.
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.endpoint.String(), bytes.NewReader(bytes.Clone(body)))
	var response *http.Response
	if err == nil {
		request.Header = p.header
		response, err = p.client.Do(request)
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return 0, withURL.Err
	} else if err != nil {
		return 0, err
	}
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10) // so that the connection can be used again
	_ = response.Body.Close()
	return response.StatusCode, nil
}
