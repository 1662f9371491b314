package regexextractor

import (
	"errors"
	"strings"

	"millrace/conf"
	"millrace/internal/javatime"
)

// serializer says what becomes of one group.
type serializer struct {
	header string
	date   *javatime.Pattern // if set, the header gets milliseconds
}

func configureSerializer(o *conf.Options, key string) serializer {
	s := serializer{header: o.Required(key+".name", "The header that gets the group.")}
	millis := conf.Typed(o, conf.Option{Key: key + ".type", Type: "default, millis", Default: "default",
		Meaning: "Copies the group as it is, or reads it as a date and sets milliseconds. Flume's class names work too."}, parseType)
	s.date = conf.Typed(o, conf.Option{Key: key + ".pattern", Type: "Joda pattern", Required: millis,
		Meaning: "For `millis`: how the date is written. Without an offset it is in the host's zone."}, javatime.CompileJoda)
	if !millis {
		s.date = nil
		o.Unused("Only the type millis reads dates.", key+".pattern")
	}
	return s
}

func parseType(text string) (millis bool, err error) {
	short := strings.TrimSuffix(strings.TrimPrefix(text, "org.apache.flume.interceptor.RegexExtractorInterceptor"), "Serializer")
	choice, err := conf.OneOf(short, "default", "passthrough", "millis")
	if err != nil {
		return false, errors.New("expected default or millis, or Flume's class for one")
	}
	return choice == "millis", nil
}
