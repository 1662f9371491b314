package syslog

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
	"time"

	"millrace/conf"
	"millrace/event"
	"millrace/internal/javatime"
)

// parser makes events of messages. Flume's multiport source has headers and
// habits of its own, which downstream tables depend on. The queue's lock guards a parser.
type parser struct {
	multiport               bool
	priorityKey, versionKey string
	keep                    fields
	zone                    *time.Location
	custom                  *format
	scratch                 []byte
}

const zoneMeaning = "The zone of a time that names none, as in RFC 3164."

func singlePortParser(o *conf.Options) *parser {
	return &parser{priorityKey: "priority", versionKey: "version", keep: declareFields(o), zone: o.Zone("timeZone", zoneMeaning), custom: declareFormat(o)}
}

func multiportParser(o *conf.Options) *parser {
	zone := conf.Typed(o, conf.Option{Key: "timeZone", Type: "time zone", Default: "UTC", Meaning: zoneMeaning}, conf.ParseZone)
	return &parser{multiport: true, priorityKey: "Priority", versionKey: "Version", keep: declareFields(o), zone: zone}
}

// fields are the parts of a message that stay in the body.
type fields struct{ all, priority, version, stamp, host bool }

func declareFields(o *conf.Options) fields {
	option := conf.Option{Key: "keepFields", Type: "list", Default: "none", Meaning: "What stays in the body: `all`, `none`, or any of `priority version timestamp hostname`."}
	return conf.Typed(o, option, func(text string) (keep fields, err error) {
		known := map[string]*bool{"all": &keep.all, "true": &keep.all, "none": new(bool), "false": new(bool),
			"priority": &keep.priority, "version": &keep.version, "timestamp": &keep.stamp, "hostname": &keep.host}
		for _, name := range strings.Fields(strings.ToLower(strings.ReplaceAll(text, ",", " "))) {
			if known[name] == nil {
				return keep, errors.New("expected all, none, or any of priority, version, timestamp and hostname")
			}
			*known[name] = true
		}
		return keep, nil
	})
}

// add adds the event for one message, unless that is empty. What cannot be parsed becomes the body, whole.
func (p *parser) add(b *event.Batch, text []byte, headers []header, now time.Time) {
	if text = bytes.TrimSuffix(text, []byte("\r")); len(text) == 0 {
		return
	}
	priority, rest := cutPriority(text)
	m, ms, parsed := p.parse(text, priority, rest, now)
	body := text
	if parsed && !p.keep.all && len(m.body) > 0 {
		body = p.body(&m)
	}
	e := b.Append(body, 0)
	set := func(name string, value []byte) {
		if len(value) > 0 {
			b.SetHeader(e, name, value)
		}
	}
	if priority == nil || p.multiport && !parsed {
		set("flume.syslog.status", []byte("Invalid"))
	}
	if parsed || !p.multiport {
		var number int64
		for _, digit := range priority {
			number = 10*number + int64(digit-'0')
		}
		var digits [4]byte
		set("Facility", strconv.AppendInt(digits[:0], number/8, 10))
		set("Severity", strconv.AppendInt(digits[:0], number%8, 10))
	}
	if parsed {
		e.Time = ms
		set(p.priorityKey, m.priority)
		set(p.versionKey, m.version)
		if p.multiport || !isNil(m.host) {
			set("host", m.host)
		}
	}
	for _, h := range headers {
		set(h.name, h.value)
	}
}

func (p *parser) parse(text, priority, rest []byte, now time.Time) (m message, ms int64, ok bool) {
	if priority == nil {
		return m, 0, false
	}
	if p.custom != nil {
		if m, ok = p.custom.match(text); ok {
			return m, p.time(p.custom.date, p.custom.rewrite(m.stamp), now), true
		}
	}
	m = message{priority: priority}
	if !m.parse(rest) || !p.multiport && !isNil(m.host) && !isHostName(m.host) {
		return m, 0, false
	}
	if hasShape(m.stamp, "A") {
		p.scratch = append(append(p.scratch[:0], m.stamp[:4]...), bytes.TrimLeft(m.stamp[4:], " ")...)
		return m, p.time(rfc3164, p.scratch, now), true
	}
	return m, p.time(javatime.ISO, m.stamp, now), true
}

var rfc3164, _ = javatime.Compile("MMM d HH:mm:ss")

func (p *parser) time(pattern *javatime.Pattern, stamp []byte, now time.Time) int64 {
	if pattern != nil {
		if ms, ok := pattern.Parse(stamp, p.zone, now); ok {
			return ms
		}
	}
	return event.NoTime
}

// body returns m's body with the kept fields before it. It is valid until the next call.
func (p *parser) body(m *message) []byte {
	if p.keep == (fields{}) {
		return m.body
	}
	out := p.scratch[:0]
	if p.keep.priority {
		out = append(append(append(out, '<'), m.priority...), '>')
	}
	keep := func(wanted bool, field []byte) {
		if wanted && len(field) > 0 {
			out = append(append(out, field...), ' ')
		}
	}
	keep(p.keep.version, m.version)
	keep(p.keep.stamp, m.stamp)
	keep(p.keep.host, m.host)
	p.scratch = append(out, m.body...)
	return p.scratch
}
