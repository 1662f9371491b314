// Package eventtime is the interceptor that takes an event's time from its body.
package eventtime

import (
	"bytes"
	"context"
	"errors"
	"time"

	"millrace/conf"
	"millrace/conf/regex"
	"millrace/event"
	"millrace/interceptor"
	"millrace/interceptor/internal/fieldname"
	"millrace/internal/javatime"
)

func init() {
	interceptor.Types.Register(interceptor.Spec{
		Type: "event_time",
		Summary: "Sets the `timestamp` header from the time inside the event. " +
			"Without a `format` it takes numbers, quoted numbers, fractions and RFC 3339, with or without an offset.",
		New: configure,
	})
}

type extractor struct {
	field     event.Path
	regex     *regex.Regexp
	unit      unit
	format    *javatime.Pattern
	zone      *time.Location
	notBefore int64
	maxFuture time.Duration
	onMissing string
}

func configure(o *conf.Options) interceptor.Interceptor {
	x := &extractor{
		field: fieldname.Path(o, "field", o.String("field", "ts", "The gjson path of the time in a JSON body.")),
		regex: o.Regexp("regex", "For bodies that are not JSON: the time is the first group of the first match, or else the whole match."),
		unit:  units[o.Choice("unit", "The unit of a number. `auto` goes by its magnitude.", "auto", "s", "ms", "us", "ns")],
		format: conf.Typed(o, conf.Option{Key: "format", Type: "Java pattern",
			Meaning: "How the time is written, such as `dd/MMM/yyyy:HH:mm:ss Z`. With no year, the latest that is at most a month ahead."}, javatime.Compile),
		zone: o.Zone("timeZone", "The zone of a time that is written without an offset."),
		notBefore: conf.Typed(o, conf.Option{Key: "notBefore", Type: "date", Default: "2000-01-01",
			Meaning: "An earlier time, such as 0, counts as missing."}, parseDate),
		maxFuture: o.Duration("maxFuture", "7d", time.Second, "A time further ahead of the host's clock counts as missing."),
		onMissing: o.Choice("onMissing", "With no usable time: file the event under `_undated/`, keep the `timestamp` header "+
			"that it has, use the present, or reject it.", "undated", "keep", "now", "reject"),
	}
	for _, pair := range [][2]string{{"field", "regex"}, {"unit", "format"}} {
		if o.IsSet(pair[0]) && o.IsSet(pair[1]) {
			o.Errorf(pair[1], "cannot be used together with %s; remove one of them", pair[0])
		}
	}
	return x
}

func parseDate(text string) (int64, error) {
	date, err := time.Parse(time.DateOnly, text)
	if err != nil {
		return 0, errors.New("expected a date such as 2000-01-01")
	}
	return date.UnixMilli(), nil
}

func (x *extractor) Intercept(_ context.Context, b *event.Batch) error {
	now := time.Now()
	latest := now.Add(x.maxFuture).UnixMilli()
	for i := range b.Events {
		e := &b.Events[i]
		text, err := x.find(b, e)
		if err != nil {
			b.Reject(e, regex.Reason, err.Error())
			continue
		}
		ms, found := x.parse(text, now)
		switch {
		case found && x.notBefore <= ms && ms <= latest:
			e.Time = ms
		case x.onMissing == "undated":
			b.DeleteHeader(e, event.TimeHeader)
		case x.onMissing == "now":
			e.Time = now.UnixMilli()
		case x.onMissing == "reject" && found:
			b.Reject(e, "time_out_of_range", "the time is before notBefore or beyond maxFuture")
		case x.onMissing == "reject":
			b.Reject(e, "no_time", "the time is missing, or not in a form that event_time was told of")
		}
	}
	return nil
}

func (x *extractor) find(b *event.Batch, e *event.Event) ([]byte, error) {
	if x.regex == nil {
		return event.Text(b.Field(e, x.field)), nil
	}
	match, err := x.regex.Find(b.Body(e))
	if match == nil {
		return nil, err
	}
	return match.Group(b.Body(e), min(1, x.regex.Groups())), nil
}

func (x *extractor) parse(text []byte, now time.Time) (ms int64, ok bool) {
	text = bytes.TrimSpace(text)
	if x.format != nil {
		return x.format.Parse(text, x.zone, now)
	}
	if ms, ok := parseNumber(text, x.unit); ok {
		return ms, true
	}
	return javatime.ISO.Parse(text, x.zone, now)
}
