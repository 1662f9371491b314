package conf

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Options are the keys under one prefix, such as "a1.sinks.k1.". Each getter
// declares an option and returns its value. A bad value is recorded in the
// file's Problems and a harmless one returned, so that one run finds them all.
// Call the getters unconditionally: the reference page is made by running a
// constructor on an empty file.
type Options struct {
	Declared []Option

	file   *File
	prefix string
}

// Option describes a key for the reference page.
type Option struct {
	Key, Type, Default, Meaning string

	Required bool
	Secret   bool // never printed or stored
	Ignored  bool // accepted for Flume's sake; Meaning says why it has no effect
}

// Under returns the options whose keys start with name and a dot.
func (f *File) Under(name string) *Options { return &Options{file: f, prefix: name + "."} }

// Under returns the options one or more levels further down.
func (o *Options) Under(name string) *Options { return o.file.Under(o.prefix + name) }

// FullKey returns key as the user writes it.
func (o *Options) FullKey(key string) string { return o.prefix + key }

// IsSet reports whether key has a value. An empty value counts as unset.
func (o *Options) IsSet(key string) bool {
	e := o.file.entries[o.prefix+key]
	return e != nil && e.value != ""
}

// Errorf records a problem with key that keeps the agent from starting.
func (o *Options) Errorf(key, format string, args ...any) { o.report(Error, key, format, args...) }

// Warnf records a doubt about key.
func (o *Options) Warnf(key, format string, args ...any) { o.report(Warning, key, format, args...) }

// Notef records something about key that is worth knowing.
func (o *Options) Notef(key, format string, args ...any) { o.report(Note, key, format, args...) }

func (o *Options) report(severity Severity, key, format string, args ...any) {
	if e := o.file.entries[o.prefix+key]; e == nil || e.fault == "" { // one cause, one message
		o.file.report(severity, o.prefix+key, o.line(key), fmt.Sprintf(format, args...))
	}
}

// line is where key is set or, for a missing key, where its neighbours begin.
func (o *Options) line(key string) (line int) {
	if e := o.file.entries[o.prefix+key]; e != nil {
		return e.line
	}
	for _, e := range o.below("") {
		if line == 0 || e.line < line {
			line = e.line
		}
	}
	return line
}

// below returns the entries under prefix, by the rest of their keys.
func (o *Options) below(prefix string) map[string]*entry {
	found, full := map[string]*entry{}, o.prefix+prefix
	for key, e := range o.file.entries {
		if rest, ok := strings.CutPrefix(key, full); ok {
			found[rest] = e
		}
	}
	return found
}

// Values returns every key that is set, and its value. It includes secrets.
func (o *Options) Values() map[string]string {
	values := map[string]string{}
	for key, e := range o.below("") {
		values[key] = e.value
	}
	return values
}

// PublicValues is Values for the declared keys that are not secret.
func (o *Options) PublicValues() map[string]string {
	values := o.Values()
	maps.DeleteFunc(values, func(key, _ string) bool {
		return !slices.ContainsFunc(o.Declared, func(d Option) bool {
			family, isMap := strings.CutSuffix(d.Key, anyName)
			return !d.Secret && (d.Key == key || isMap && strings.HasPrefix(key, family))
		})
	})
	return values
}

// Skip keeps the keys from being reported as unknown, once their owner has failed to build.
func (o *Options) Skip() {
	for _, e := range o.below("") {
		e.used = true
	}
}

// declare records option and returns its text: the default if it is not set.
func (o *Options) declare(option Option) string {
	o.Declared = append(o.Declared, option)
	o.file.declared = append(o.file.declared, o.prefix+option.Key)
	if value := o.take(option.Key, option.Secret); value != "" {
		return value
	}
	if option.Required {
		o.Errorf(option.Key, "missing; add this key. %s", option.Meaning)
	}
	return option.Default
}

func (o *Options) take(key string, secret bool) string {
	e := o.file.entries[o.prefix+key]
	if e == nil {
		return ""
	}
	if !e.used {
		e.used = true
		if e.fault != "" {
			o.file.report(Error, o.prefix+key, e.line, e.fault)
		}
		for _, doubt := range e.doubts {
			if !secret {
				o.Warnf(key, "%s", doubt)
			}
		}
	}
	return e.value
}

var trailingComment = regexp.MustCompile(`\s#.*`)

const commentAdvice = "a # after a value is part of the value in this format; put the comment on a line of its own"

// text is declare for free text, where a # may be meant.
func (o *Options) text(option Option) string {
	value := o.declare(option)
	if trailingComment.MatchString(value) && !option.Secret {
		o.Warnf(option.Key, commentAdvice)
	}
	return value
}

// String declares a text option.
func (o *Options) String(key, fallback, meaning string) string {
	return o.text(Option{Key: key, Type: "text", Default: fallback, Meaning: meaning})
}

// Required declares a text option that must be set.
func (o *Options) Required(key, meaning string) string {
	return o.text(Option{Key: key, Type: "text", Meaning: meaning, Required: true})
}

// Secret declares a text option that is never printed or stored.
func (o *Options) Secret(key, meaning string) string {
	return o.text(Option{Key: key, Type: "secret", Meaning: meaning, Secret: true})
}

// List declares a list of names, separated by blanks or commas.
func (o *Options) List(key, meaning string) []string {
	return o.list(Option{Key: key, Type: "list", Meaning: meaning})
}

// RequiredList is List for an option that must be set.
func (o *Options) RequiredList(key, meaning string) []string {
	return o.list(Option{Key: key, Type: "list", Meaning: meaning, Required: true})
}

func (o *Options) list(option Option) (names []string) {
	value := trailingComment.ReplaceAllString(o.declare(option), "")
	if strings.Contains(value, `"`) {
		o.Errorf(option.Key, "quotes are part of the value in this format; remove them")
		value = strings.ReplaceAll(value, `"`, "")
	}
	for _, name := range SplitList(value) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// SplitList returns the names in a value, which blanks or commas separate.
func SplitList(value string) []string { return strings.Fields(strings.ReplaceAll(value, ",", " ")) }

const anyName = "NAME"

// Pair is one entry of a Map.
type Pair struct{ Name, Value string }

// Map declares a family of keys, prefix.NAME, and returns those set, sorted by name.
func (o *Options) Map(prefix, meaning string) (pairs []Pair) {
	o.Declared = append(o.Declared, Option{Key: prefix + "." + anyName, Type: "text", Meaning: meaning})
	for _, name := range slices.Sorted(maps.Keys(o.below(prefix + "."))) {
		key := prefix + "." + name
		if value := o.take(key, false); value != "" {
			pairs = append(pairs, Pair{name, value})
			if trailingComment.MatchString(value) {
				o.Warnf(key, commentAdvice)
			}
		}
	}
	return pairs
}

// Ignored declares Flume keys that are accepted and have no effect, and says why.
func (o *Options) Ignored(why string, keys ...string) {
	for _, key := range keys {
		o.declare(Option{Key: key, Meaning: why, Ignored: true})
	}
	o.Unused(why, keys...)
}

// Unused notes those of the declared keys that are set, although the other settings leave them no effect.
func (o *Options) Unused(why string, keys ...string) {
	for _, key := range keys {
		if o.IsSet(key) {
			o.Notef(key, "has no effect. %s", why)
		}
	}
}
