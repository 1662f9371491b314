// Package uuid is the interceptor that gives each event a random identifier.
package uuid

import (
	"context"
	"crypto/rand"
	"encoding/hex"

	"millrace/conf"
	"millrace/event"
	"millrace/interceptor"
	"millrace/interceptor/internal/stamp"
)

func init() {
	interceptor.Types.Register(interceptor.Spec{
		Type:    "uuid",
		Aliases: []string{"org.apache.flume.sink.solr.morphline.UUIDInterceptor$Builder"},
		Summary: "Sets a header to a random UUID.",
		New:     configure,
	})
}

const size = 16

type labeller struct {
	header stamp.Header
	prefix string
}

func configure(o *conf.Options) interceptor.Interceptor {
	return labeller{stamp.Configure(o, "headerName", stamp.Header{Name: "id", Preserve: true}), o.String("prefix", "", "Goes before each UUID.")}
}

func (l labeller) Intercept(_ context.Context, b *event.Batch) error {
	random, text := make([]byte, size*len(b.Events)), []byte(l.prefix)
	_, _ = rand.Read(random) // it does not fail
	for i := range b.Events {
		if e := &b.Events[i]; !l.header.Keeps(b, e) {
			text = appendUUID(text[:len(l.prefix)], random[size*i:])
			b.SetHeader(e, l.header.Name, text)
		}
	}
	return nil
}

func appendUUID(out, random []byte) []byte {
	random[6], random[8] = random[6]&0x0f|0x40, random[8]&0x3f|0x80 // version 4, variant 2
	for _, n := range [...]int{4, 2, 2, 2, 6} {
		out, random = append(hex.AppendEncode(out, random[:n]), '-'), random[n:]
	}
	return out[:len(out)-1]
}
