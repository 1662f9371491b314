package conf

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // named zones must work on a host that has no zone data

	"github.com/dustin/go-humanize"

	"millrace/conf/regex"
)

// Typed declares an option whose text parse turns into a value. The error of
// parse says what was expected. An option with no text gives the zero value.
func Typed[T any](o *Options, option Option, parse func(string) (T, error)) (value T) {
	text := o.declare(option)
	if text == "" {
		return value
	}
	value, err := parse(text)
	switch {
	case err == nil:
		return value
	case trailingComment.MatchString(text):
		o.Errorf(option.Key, commentAdvice)
	case option.Secret:
		o.Errorf(option.Key, "%v", err)
	default:
		o.Errorf(option.Key, "cannot use %q: %v", text, err)
	}
	value, _ = parse(option.Default)
	return value
}

// Bool declares an option that is true or false.
func (o *Options) Bool(key string, fallback bool, meaning string) bool {
	option := Option{Key: key, Type: "boolean", Default: strconv.FormatBool(fallback), Meaning: meaning}
	return Typed(o, option, func(text string) (bool, error) {
		choice, err := OneOf(text, "true", "false")
		return choice == "true", err
	})
}

// Choice declares an option that is one of choices, in any case. The first is the default.
func (o *Options) Choice(key, meaning string, choices ...string) string {
	option := Option{Key: key, Type: strings.Join(choices, ", "), Default: choices[0], Meaning: meaning}
	return Typed(o, option, func(text string) (string, error) { return OneOf(text, choices...) })
}

// OneOf returns the choice that text names, in any case.
func OneOf(text string, choices ...string) (string, error) {
	if i := slices.IndexFunc(choices, func(c string) bool { return strings.EqualFold(c, text) }); i >= 0 {
		return choices[i], nil
	}
	return "", fmt.Errorf("expected one of %s", strings.Join(choices, ", "))
}

// Count declares a whole number that is not negative.
func (o *Options) Count(key string, fallback int64, meaning string) int64 {
	option := Option{Key: key, Type: "number", Default: strconv.FormatInt(fallback, 10), Meaning: meaning}
	return Typed(o, option, func(text string) (int64, error) {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil || n < 0 {
			return 0, errors.New("expected a whole number, 0 or more")
		}
		return n, nil
	})
}

// Size declares a number of bytes, with or without a unit.
func (o *Options) Size(key, fallback, meaning string) int64 {
	return Typed(o, Option{Key: key, Type: "size", Default: fallback, Meaning: meaning}, func(text string) (int64, error) {
		n, err := humanize.ParseBytes(text)
		if err != nil || n > math.MaxInt64 || strings.Contains(text, ",") {
			return 0, errors.New("expected a number of bytes, such as 134217728 or 128MiB")
		}
		return int64(n), nil
	})
}

var unitNames = map[time.Duration]string{time.Millisecond: "milliseconds", time.Second: "seconds"}

// Duration declares a length of time, such as 90s, 10m or 7d. A bare number counts in unit.
func (o *Options) Duration(key, fallback string, unit time.Duration, meaning string) time.Duration {
	option := Option{Key: key, Type: "duration, or " + unitNames[unit], Default: fallback, Meaning: meaning}
	return Typed(o, option, func(text string) (time.Duration, error) { return ParseDuration(text, unit) })
}

// ParseDuration reads the text of a Duration.
func ParseDuration(text string, unit time.Duration) (time.Duration, error) {
	digits, scale := text, unit
	if days, ok := strings.CutSuffix(text, "d"); ok {
		digits, scale = days, 24*time.Hour
	}
	if n, err := strconv.ParseUint(digits, 10, 63); err == nil {
		const century = 100 * 365 * 24 * time.Hour // as good as never, and safe to add to a time
		return min(time.Duration(n), century/scale) * scale, nil
	}
	if d, err := time.ParseDuration(text); err == nil && d >= 0 {
		return d, nil
	}
	return 0, fmt.Errorf("expected a number of %s, or a duration such as 90s, 10m or 7d", unitNames[unit])
}

// Regexp declares a regular expression in Java's syntax, to be searched for. It is nil if not set.
func (o *Options) Regexp(key, meaning string) *regex.Regexp {
	return Typed(o, Option{Key: key, Type: "regex", Meaning: meaning}, regex.Compile)
}

// WholeRegexp is Regexp for one that must match all of a text, such as a name.
func (o *Options) WholeRegexp(key, meaning string) *regex.Regexp {
	return Typed(o, Option{Key: key, Type: "regex", Meaning: meaning}, regex.CompileWhole)
}

// Zone declares a time zone. The default is the host's.
func (o *Options) Zone(key, meaning string) *time.Location {
	return Typed(o, Option{Key: key, Type: "time zone", Default: "Local", Meaning: meaning}, ParseZone)
}

var fixedZone = regexp.MustCompile(`^(?:GMT|UTC)?([+-])(0?\d|1[0-8])(?::?([0-5]\d))?$`)

// ParseZone reads a zone's name, or an offset such as GMT+8.
func ParseZone(name string) (*time.Location, error) {
	if m := fixedZone.FindStringSubmatch(name); m != nil {
		hours, _ := strconv.Atoi(m[1] + m[2])
		minutes, _ := strconv.Atoi(m[1] + "0" + m[3])
		return time.FixedZone(name, hours*3600+minutes*60), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		// Abbreviations are refused too: CST is Chicago to Java, and Shanghai to many who write it.
		return nil, errors.New("expected a zone name such as Asia/Shanghai, America/Chicago or UTC, or an offset such as GMT+8")
	}
	return zone, nil
}
