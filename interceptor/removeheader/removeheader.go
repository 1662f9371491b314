// Package removeheader is the interceptor that takes headers off events.
package removeheader

import (
	"context"

	"millrace/conf"
	"millrace/conf/regex"
	"millrace/event"
	"millrace/interceptor"
)

func init() {
	interceptor.Types.Register(interceptor.Spec{
		Type:    "remove_header",
		Aliases: []string{"org.apache.flume.interceptor.RemoveHeaderInterceptor$Builder"},
		Summary: "Removes the headers that any of its keys names.",
		New:     configure,
	})
}

type remover struct {
	names    []string
	matching *regex.Regexp
}

func configure(o *conf.Options) interceptor.Interceptor {
	var r remover
	if name := o.String("withName", "", "One header's name."); name != "" {
		r.names = append(r.names, name)
	}
	list := o.String("fromList", "", "Several names.")
	separator := conf.Typed(o, conf.Option{Key: "fromListSeparator", Type: "regex", Default: `\s*,\s*`, Meaning: "What is between those names."}, regex.Compile)
	listed, err := separator.Split(list)
	if err != nil {
		o.Errorf("fromListSeparator", "%v", err)
	}
	r.names, r.matching = append(r.names, listed...), o.WholeRegexp("matching", "Matches all of a name.")
	if len(r.names) == 0 && !o.IsSet("matching") {
		o.Warnf("withName", "no header is removed; set withName, fromList or matching")
	}
	if r.matching != nil && r.matching.MatchString(event.TimeHeader) { // Batch.Headers leaves it out
		r.names = append(r.names, event.TimeHeader)
	}
	return r
}

func (r remover) Intercept(_ context.Context, b *event.Batch) error {
	verdicts := map[string]bool{} // a batch has few names
	for i := range b.Events {
		e := &b.Events[i]
		for _, name := range r.names {
			b.DeleteHeader(e, name)
		}
		if r.matching == nil {
			continue
		}
		if err := r.removeMatching(b, e, verdicts); err != nil {
			b.Reject(e, regex.Reason, err.Error())
		}
	}
	return nil
}

func (r remover) removeMatching(b *event.Batch, e *event.Event, verdicts map[string]bool) (err error) {
	for name := range b.Headers(e) {
		matches, known := verdicts[name]
		if !known {
			if matches, err = r.matching.Test([]byte(name)); err != nil {
				return err
			}
			verdicts[name] = matches
		}
		if matches {
			b.DeleteHeader(e, name)
		}
	}
	return nil
}
