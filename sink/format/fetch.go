package format

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"millrace/internal/avroschema"
	"millrace/sink/store"
)

const fetchTimeout = 10 * time.Second

// Home is the store that a sink writes to, where its schemas are often kept too.
type Home struct {
	Endpoint string
	Settings store.Settings
}

func parseSchemaURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || !strings.Contains(" file hdfs http https ", " "+u.Scheme+" ") || u.Opaque != "" {
		return nil, errors.New("expected a URL that begins with file:/, hdfs://, http:// or https://")
	}
	return u, nil
}

// endpoint takes hdfs:///path to be in the sink's own cluster.
func (h Home) endpoint(u *url.URL) string {
	if u.Host == "" && strings.HasPrefix(h.Endpoint, u.Scheme+"://") {
		return h.Endpoint
	}
	return u.Scheme + "://" + u.Host
}

// holds reports whether a URL is in the sink's own cluster.
func (h Home) holds(text string) bool {
	u, err := parseSchemaURL(text)
	return err == nil && u.Scheme == "hdfs" && h.endpoint(u) == h.Endpoint
}

// fetch returns what is at a URL, up to one byte more than a schema may have.
func (h Home) fetch(ctx context.Context, text string) ([]byte, error) {
	const limit = avroschema.MaxSize + 1
	u, err := parseSchemaURL(text)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	if strings.HasPrefix(u.Scheme, "http") {
		return download(ctx, u, limit)
	}
	return store.Fetch(ctx, h.endpoint(u), h.Settings, u.Path, limit)
}

func download(ctx context.Context, u *url.URL, limit int64) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Close = true
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", u.Host, errors.Unwrap(err)) // the whole URL may hold a secret
	}
	defer func() { _ = reply.Body.Close() }()
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answers %s", u.Host, reply.Status)
	}
	return io.ReadAll(io.LimitReader(reply.Body, limit))
}
