package format

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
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
	if err != nil || u.Scheme == "" || u.Opaque != "" {
		return nil, errors.New("expected a URL such as file:///etc/event.avsc, hdfs://namenode:8020/event.avsc or https://HOST/event.avsc")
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

// isDown reports whether a URL is in the sink's own store, and that cannot even tell that a file is missing.
func (h Home) isDown(ctx context.Context, text string) bool {
	if u, err := parseSchemaURL(text); err != nil || h.endpoint(u) != h.Endpoint {
		return false
	}
	_, err := h.fetch(ctx, h.Endpoint+"/"+store.ProbeName())
	return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission)
}

// fetch returns the schema's text at a URL.
func (h Home) fetch(ctx context.Context, text string) ([]byte, error) {
	u, err := parseSchemaURL(text)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	if u.Scheme == "http" || u.Scheme == "https" {
		return download(ctx, u)
	}
	from, err := store.Open(h.endpoint(u), h.Settings)
	if err != nil {
		return nil, err
	}
	defer func() { _ = from.Close() }() // nothing was written
	file, err := from.Get(ctx, u.Path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return readSchema(file)
}

// readSchema reads enough for a schema that is too long to be refused as such.
func readSchema(r io.Reader) ([]byte, error) {
	return io.ReadAll(io.LimitReader(r, avroschema.MaxSize+1))
}

func download(ctx context.Context, u *url.URL) ([]byte, error) {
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
	return readSchema(reply.Body)
}
