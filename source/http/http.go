// Package http is the source that takes events from HTTP requests.
package http

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"millrace/conf"
	"millrace/event"
	"millrace/internal/avroevent"
	"millrace/internal/tlsconf"
	"millrace/source"
	"millrace/source/internal/intake"
)

func init() {
	source.Types.Register(source.Spec{
		Type:    "http",
		Aliases: []string{"org.apache.flume.source.http.HTTPSource"},
		Summary: "Takes events from HTTP requests, and answers 200 once they are durable.",
		New:     configure,
	})
}

type server struct {
	*intake.Server
	handler  handler
	requests *intake.Requests
}

// handler adds the events of one request to b.
type handler func(b *event.Batch, r *http.Request, body []byte) error

const (
	jsonClass     = "org.apache.flume.source.http.JSONHandler"
	blobClass     = "org.apache.flume.source.http.BLOBHandler"
	solrBlobClass = "org.apache.flume.sink.solr.morphline.BlobHandler"
)

func configure(o *conf.Options) source.Source {
	s := &server{Server: intake.NewServer(o, "10m", o.String("bind", "0.0.0.0", intake.HostMeaning), intake.Port(o))}
	s.Answers, s.Security = true, tlsconf.HTTPServer(o)
	s.Farewell = "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nRetry-After: 1\r\nContent-Length: 21\r\n\r\ntoo many connections\n"
	class := o.Choice("handler", "How a request becomes events: a JSON array of them, or one with the request's body and its parameters as headers. The last adds the header `Content-Type`.",
		jsonClass, blobClass, solrBlobClass)
	mandatory := o.List("handler.mandatoryParameters", "For the blob handlers: the parameters that a request must have.")
	limit := o.Size("maxRequestBytes", "64MiB", "For the JSON handler: a larger request is answered with 413. At most 1GiB.")
	blobLimit := o.Size("handler.maxBlobLength", "100000000", "The same for the blob handlers.")
	if class == jsonClass {
		s.handler, s.requests = handleJSON, intake.NewRequests(limit, "maxRequestBytes")
	} else {
		s.handler, s.requests = blobHandler(mandatory, class == solrBlobClass), intake.NewRequests(blobLimit, "handler.maxBlobLength")
	}
	return s
}

// Run implements component.Runner.
func (s *server) Run(ctx context.Context) {
	s.Serve(ctx, func(socket net.Listener) {
		if s.TLS != nil {
			socket = tls.NewListener(socket, s.TLS)
		}
		web := &http.Server{
			Handler: s, MaxHeaderBytes: 64 << 10, ReadHeaderTimeout: s.IdleTimeout, ReadTimeout: s.IdleTimeout,
			ErrorLog: slog.NewLogLogger(asDetail{s.Env.Log.Handler()}, slog.LevelWarn),
		}
		_ = web.Serve(socket) // until ctx ends
		lastAnswers, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = web.Shutdown(lastAnswers)
		_ = web.Close()
	})
}

// asDetail gives net/http's complaints one fixed message, so that the log can limit them.
type asDetail struct{ slog.Handler }

func (h asDetail) Handle(ctx context.Context, r slog.Record) error {
	r.AddAttrs(slog.String("error", r.Message))
	r.Message = "a connection failed"
	return h.Handler.Handle(ctx, r)
}

var errMethod = errors.New("send events with POST")

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err := s.receive(r)
	if s.IdleTimeout > 0 { // counted from here, since the wait for a checkpoint is no fault of the sender's
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(s.IdleTimeout))
	}
	if err == nil {
		return
	}
	status := http.StatusBadRequest
	switch {
	case errors.Is(err, errMethod):
		w.Header().Set("Allow", "GET, POST")
		status = http.StatusMethodNotAllowed
	case errors.Is(err, errUnsupported):
		status = http.StatusUnsupportedMediaType
	case errors.Is(err, intake.ErrTooLarge):
		status = http.StatusRequestEntityTooLarge
	case errors.Is(err, intake.ErrBusy) || errors.Is(err, intake.ErrStopping):
		w.Header().Set("Retry-After", "1")
		status = http.StatusServiceUnavailable
	}
	s.Refused(r.RemoteAddr, err)
	http.Error(w, err.Error(), status)
}

func (s *server) receive(r *http.Request) error {
	if r.Method != http.MethodPost && r.Method != http.MethodGet {
		return errMethod
	}
	request := s.requests.Begin()
	defer request.End()
	if err := request.Gather(r.Body); err != nil {
		return err
	}
	return s.Deliver(intake.Patience, func(b *event.Batch) error { return s.handler(b, r, request.Data) })
}

func blobHandler(mandatory []string, withType bool) handler {
	return func(b *event.Batch, r *http.Request, body []byte) error {
		// A semicolon is plain text, as in Flume.
		parameters, err := url.ParseQuery(strings.ReplaceAll(r.URL.RawQuery, ";", "%3B"))
		if err != nil {
			return fmt.Errorf("the URL's parameters cannot be read: %w; for a percent sign write %%25", err)
		}
		if len(parameters) > avroevent.MaxHeaders {
			return avroevent.ErrTooManyHeaders
		}
		for _, name := range mandatory {
			if !parameters.Has(name) {
				return fmt.Errorf("the parameter %s is missing; add it to the URL", name)
			}
		}
		e := b.Append(body, 0)
		if contentType := r.Header.Get("Content-Type"); withType && contentType != "" {
			b.SetHeader(e, "Content-Type", []byte(contentType))
		}
		for name, values := range parameters {
			b.SetHeader(e, name, []byte(values[0]))
		}
		return nil
	}
}
