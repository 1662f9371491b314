package syslog

import (
	"millrace/conf"
	"millrace/conf/regex"
	"millrace/internal/javatime"
)

// format is a form of message that the user defines. It is tried before the standard ones.
type format struct {
	pattern  *regex.Regexp
	replacer *regex.Replacer
	date     *javatime.Pattern
	scratch  []byte
}

func declareFormat(o *conf.Options) *format {
	f := &format{pattern: o.WholeRegexp("format.regex", "A further form of message. Its groups are priority, version, time, host and body, in that order.")}
	search := o.Regexp("format.search", "What to replace in that time before it is read.")
	replacement := o.String("format.replace", "", "What to put in its place.")
	f.date = conf.Typed(o, conf.Option{Key: "format.dateFormat", Type: "text", Meaning: "The Java pattern of that time."}, javatime.Compile)
	if search != nil {
		var err error
		if f.replacer, err = search.Replacer(replacement); err != nil {
			o.Errorf("format.replace", "%v", err)
		}
	}
	if f.pattern != nil {
		return f
	}
	for _, key := range []string{"format.search", "format.replace", "format.dateFormat"} {
		if o.IsSet(key) {
			o.Warnf(key, "has no effect without format.regex")
		}
	}
	return nil
}

func (f *format) match(text []byte) (m message, ok bool) {
	spans, _ := f.pattern.Find(text) // past the time limit, the standard forms have their turn
	if spans == nil {
		return m, false
	}
	for i, field := range []*[]byte{&m.priority, &m.version, &m.stamp, &m.host, &m.body} {
		if i < f.pattern.Groups() {
			*field = spans.Group(text, i+1)
		}
	}
	return m, true
}

// rewrite applies format.search. The result is valid until the next call.
func (f *format) rewrite(stamp []byte) []byte {
	if f.replacer != nil {
		if out, matched, err := f.replacer.Append(f.scratch[:0], stamp); matched && err == nil {
			f.scratch = out
			return out
		}
	}
	return stamp
}
