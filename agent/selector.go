package agent

import (
	"errors"
	"slices"
	"strings"

	"millrace/conf"
	"millrace/event"
)

// selector decides which of a source's channels an event goes to. A nil one sends everything everywhere.
type selector struct {
	multiplexing bool
	optional     []string // when replicating

	header         string
	mapping, extra map[string][]string // required and optional channels, by the header's value
	unmappedGoTo   []string
}

func configureSelector(o *conf.Options, channels []string) *selector {
	s := &selector{}
	kind := conf.Typed(o, conf.Option{Key: "selector.type", Type: "replicating, multiplexing", Default: "replicating",
		Meaning: "Whether an event goes to every channel, or to those that a header's value maps to."}, func(text string) (string, error) {
		text = strings.TrimSuffix(strings.TrimPrefix(text, "org.apache.flume.channel."), "ChannelSelector")
		if strings.EqualFold(strings.ReplaceAll(text, "_", ""), "loadbalancing") {
			return "", errors.New("millrace has no such selector; to spread the load, put several sinks on one channel")
		}
		return conf.OneOf(text, "replicating", "multiplexing")
	})
	known := func(key string, names []string) []string {
		for _, name := range without(names, channels) {
			o.Errorf(key, "the source does not fill a channel %q; add it to %s", name, o.FullKey("channels"))
		}
		return names
	}
	byValue := func(prefix, meaning string) map[string][]string {
		lists := map[string][]string{}
		for _, pair := range o.Map(prefix, meaning) {
			lists[pair.Name] = known(prefix+"."+pair.Name, conf.SplitList(pair.Value))
		}
		return lists
	}
	s.multiplexing = kind == "multiplexing"
	s.optional = known("selector.optional", o.List("selector.optional", "When replicating: channels that miss events while they are full, instead of making the source wait."))
	s.header = o.String("selector.header", "flume.selector.header", "When multiplexing: the header to go by.")
	s.mapping = byValue("selector.mapping", "The channels for events whose header is NAME.")
	s.extra = byValue("selector.optional", "Further, optional channels for those events.")
	s.unmappedGoTo = known("selector.default", o.List("selector.default", "The channels for any other event. With none, it is rejected."))

	if mapped := len(s.mapping)+len(s.extra)+len(s.unmappedGoTo) > 0; mapped && !s.multiplexing {
		o.Warnf("selector.type", "the selector's mappings are ignored; set this key to multiplexing")
	} else if !mapped && s.multiplexing {
		o.Errorf("selector.type", "every event would be rejected; add selector.mapping.VALUE or selector.default")
	}
	if s.multiplexing && len(s.optional) > 0 {
		o.Warnf("selector.optional", "ignored when multiplexing; write selector.optional.VALUE")
	}
	return s
}

func (s *selector) channelsFor(b *event.Batch, e *event.Event) (required, optional []string) {
	value, _ := b.Header(e, s.header)
	if required = s.mapping[string(value)]; required == nil {
		required = s.unmappedGoTo
	}
	return required, s.extra[string(value)]
}

func (s *selector) rejectUnmapped(b *event.Batch, e *event.Event) {
	if required, optional := s.channelsFor(b, e); len(required)+len(optional) == 0 {
		b.Reject(e, "unmapped", "selector.mapping has no entry for this value of the header, and there is no selector.default")
	}
}

func (s *selector) appendEventsFor(events []event.Event, channel string, b *event.Batch) []event.Event {
	for i := range b.Events {
		if required, optional := s.channelsFor(b, &b.Events[i]); slices.Contains(required, channel) || slices.Contains(optional, channel) {
			events = append(events, b.Events[i])
		}
	}
	return events
}

// requires reports whether b has an event that may not miss the channel.
func (s *selector) requires(channel string, b *event.Batch) bool {
	if s == nil || !s.multiplexing {
		return len(b.Events) > 0 && (s == nil || !slices.Contains(s.optional, channel))
	}
	for i := range b.Events {
		if required, _ := s.channelsFor(b, &b.Events[i]); slices.Contains(required, channel) {
			return true
		}
	}
	return false
}
