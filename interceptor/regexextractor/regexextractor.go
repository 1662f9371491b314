// Package regexextractor is the interceptor that copies the groups of a regular expression to headers.
package regexextractor

import (
	"context"
	"strconv"
	"time"

	"millrace/conf"
	"millrace/conf/regex"
	"millrace/event"
	"millrace/interceptor"
)

func init() {
	interceptor.Types.Register(interceptor.Spec{
		Type:    "regex_extractor",
		Aliases: []string{"org.apache.flume.interceptor.RegexExtractorInterceptor$Builder"},
		Summary: "Copies the groups of the first match in the body to headers. With no match it changes nothing.",
		New:     configure,
	})
}

type extractor struct {
	pattern     *regex.Regexp
	serializers []serializer // of groups 1 and up
}

func configure(o *conf.Options) interceptor.Interceptor {
	x := extractor{pattern: conf.Typed(o, conf.Option{Key: "regex", Type: "regex", Required: true, Meaning: "Searched for anywhere in the body."}, regex.Compile)}
	names := o.RequiredList("serializers", "A name of your choice for each group, in order.")
	if len(names) == 0 {
		names = []string{"NAME"} // so that the error and the reference page show the keys of one
	}
	for _, name := range names {
		x.serializers = append(x.serializers, configureSerializer(o, "serializers."+name))
	}
	if x.pattern != nil && x.pattern.Groups() < len(names) {
		o.Warnf("serializers", "the regex has %d groups, so %s is never set; put ( ) around each part to copy", x.pattern.Groups(), names[x.pattern.Groups()])
		x.serializers = x.serializers[:x.pattern.Groups()]
	}
	return x
}

func (x extractor) Intercept(_ context.Context, b *event.Batch) error {
	now := time.Now()
	for i := range b.Events {
		x.extract(b, &b.Events[i], now)
	}
	return nil
}

func (x extractor) extract(b *event.Batch, e *event.Event, now time.Time) {
	match, err := x.pattern.Find(b.Body(e))
	if err != nil {
		b.Reject(e, regex.Reason, err.Error())
	}
	if match == nil {
		return
	}
	var digits [20]byte
	for i, s := range x.serializers {
		value := match.Group(b.Body(e), i+1)
		if value == nil {
			continue
		}
		if s.date != nil {
			ms, ok := s.date.Parse(value, time.Local, now)
			if !ok {
				b.Reject(e, "no_time", "the group for the header "+s.header+" does not fit its date pattern")
				return
			}
			value = strconv.AppendInt(digits[:0], ms, 10)
		}
		b.SetHeader(e, s.header, value)
	}
}
