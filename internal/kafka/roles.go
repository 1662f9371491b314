package kafka

import (
	"slices"
	"strings"

	"millrace/conf"
)

// OnlyProducer refuses security keys for a consumer, which would leave a sink in plain text.
func OnlyProducer(o *conf.Options) { refuseRole(o, consumerPrefix, producerPrefix) }

// OnlyConsumer refuses security keys for a producer, which would leave a source in plain text.
func OnlyConsumer(o *conf.Options) { refuseRole(o, producerPrefix, consumerPrefix) }

func refuseRole(o *conf.Options, other, used string) {
	for _, key := range securityKeys(o, other) {
		refuse(o, key, "a security setting has no effect here; write "+used+strings.TrimPrefix(key, other))
	}
}

// CheckHalves is the same for a channel, which has both clients and may use either.
func CheckHalves(o *conf.Options, produces, consumes bool) {
	check := func(inUse bool, own, other string) {
		if theirs := securityKeys(o, other); inUse && len(theirs) > 0 && !o.IsSet(own+protocolKey) && len(securityKeys(o, own)) == 0 {
			o.Errorf(theirs[0], "only %s* has security settings, so this agent would connect in plain text; repeat them under %s*, or set %s = PLAINTEXT",
				other, own, o.FullKey(own+protocolKey))
		}
	}
	check(produces, producerPrefix, consumerPrefix)
	check(consumes, consumerPrefix, producerPrefix)
}

const protocolKey = "security.protocol"

// securityKeys returns the keys under prefix that ask for any protection, sorted.
func securityKeys(o *conf.Options, prefix string) (keys []string) {
	for key, value := range o.Values() {
		plain := key == prefix+protocolKey && strings.EqualFold(value, "PLAINTEXT")
		if strings.HasPrefix(key, prefix) && securityName.MatchString(key) && value != "" && !plain {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}
