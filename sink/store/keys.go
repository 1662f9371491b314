package store

import (
	"maps"
	"slices"
	"strings"

	"millrace/conf"
)

var declared = map[string][]conf.Option{} // by scheme

// Declare gives sinks more keys, which reach the store of a scheme in Settings.Keys. Call it from init.
func Declare(scheme string, options ...conf.Option) { declared[scheme] = options }

// ConfigureKeys declares the stores' keys for a sink that writes to endpoint. It returns
// those that are set, without defaults, because a store has other places to look.
func ConfigureKeys(o *conf.Options, endpoint string) map[string]string {
	keys := map[string]string{}
	for _, scheme := range slices.Sorted(maps.Keys(declared)) {
		for _, option := range declared[scheme] {
			value := conf.Typed(o, option, func(text string) (string, error) { return text, nil })
			if !o.IsSet(option.Key) {
				continue
			}
			if keys[option.Key] = value; endpoint != "" && !strings.HasPrefix(endpoint, scheme+"://") {
				o.Warnf(option.Key, "applies only to files for %s://, and the path is not there; remove it once none are staged", scheme)
			}
		}
	}
	return keys
}
