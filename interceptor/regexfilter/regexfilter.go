// Package regexfilter is the interceptor that keeps or drops events by a regular expression.
package regexfilter

import (
	"millrace/conf"
	"millrace/conf/regex"
	"millrace/event"
	"millrace/interceptor"
)

func init() {
	interceptor.Types.Register(interceptor.Spec{
		Type:    "regex_filter",
		Aliases: []string{"org.apache.flume.interceptor.RegexFilteringInterceptor$Builder"},
		Summary: "Keeps the events whose body has a match, or drops them. Dropped events are counted as filtered.",
		New:     configure,
	})
}

func configure(o *conf.Options) interceptor.Interceptor {
	pattern := conf.Typed(o, conf.Option{Key: "regex", Type: "regex", Default: ".*", Meaning: "Searched for anywhere in the body."}, regex.Compile)
	exclude := o.Bool("excludeEvents", false, "Drops the events that match, instead of the others.")
	return interceptor.Func(func(b *event.Batch, e *event.Event) {
		if matches, err := pattern.Test(b.Body(e)); err != nil {
			b.Reject(e, regex.Reason, err.Error())
		} else if matches == exclude {
			b.Drop(e)
		}
	})
}
