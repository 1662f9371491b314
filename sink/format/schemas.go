package format

import (
	"context"
	"fmt"
	"time"

	"millrace/component"
	"millrace/event"
	"millrace/internal/avroschema"
)

const (
	urlHeader     = "flume.avro.schema.url"
	literalHeader = "flume.avro.schema.literal"

	maxSchemas = 256
	// How long the answer from a URL is used, be it a schema or a failure.
	schemaLife = time.Minute
)

// Schemas finds each event's Avro schema: by its URL header, its literal header, or else DefaultURL.
type Schemas struct {
	DefaultURL string
	Home       Home

	literals, urls map[string]lookup
}

type lookup struct {
	schema  *avroschema.Schema
	err     error
	expires time.Time
}

func (s *Schemas) of(ctx context.Context, b *event.Batch, e *event.Event) (*avroschema.Schema, error) {
	if s.urls == nil || len(s.urls)+len(s.literals) > maxSchemas {
		s.literals, s.urls = map[string]lookup{}, map[string]lookup{}
	}
	if url, ok := b.Header(e, urlHeader); ok {
		return s.at(ctx, url)
	}
	if literal, ok := b.Header(e, literalHeader); ok {
		found, known := s.literals[string(literal)]
		if !known {
			found.schema, found.err = parseSchema(literal)
			s.literals[string(literal)] = found
		}
		return found.schema, found.err
	}
	if s.DefaultURL == "" {
		return nil, noSchema("the event has neither the header %s nor %s; set one, or the serializer's schemaURL", urlHeader, literalHeader)
	}
	return s.at(ctx, []byte(s.DefaultURL))
}

func (s *Schemas) at(ctx context.Context, urlBytes []byte) (*avroschema.Schema, error) {
	found := s.urls[string(urlBytes)]
	if time.Until(found.expires) > 0 {
		return found.schema, found.err
	}
	url := string(urlBytes)
	text, err := s.Home.fetch(ctx, url)
	var schema *avroschema.Schema
	if err == nil {
		schema, err = parseSchema(text)
	}
	switch {
	case err == nil:
		found = lookup{schema: schema}
	case found.schema != nil: // the last good one serves
	// What the operator named is waited for, and so is the sink's own store. Whatever else an event names must not hold up the others.
	case url == s.DefaultURL || ctx.Err() != nil || s.Home.isDown(ctx, url):
		// Not wrapped: an Unfit inside it would reject the event.
		return nil, component.WithRemedy(fmt.Errorf("cannot read the Avro schema: %s", err.Error()), "see that its URL is right and can be reached")
	default:
		found.err = noSchema("cannot read the schema that %s names: %v", urlHeader, err)
	}
	found.expires = time.Now().Add(schemaLife)
	s.urls[url] = found
	return found.schema, found.err
}

func parseSchema(text []byte) (*avroschema.Schema, error) {
	schema, err := avroschema.Parse(text)
	if err != nil {
		return nil, noSchema("the Avro schema is not valid: %v", err)
	}
	return schema, nil
}

func noSchema(format string, args ...any) error {
	return Unfit{"no_schema", fmt.Sprintf(format, args...)}
}
