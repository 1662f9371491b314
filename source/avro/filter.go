package avro

import (
	"errors"
	"net/netip"
	"path"
	"strings"
	"sync"

	"millrace/conf"
	"millrace/source/internal/intake"
)

// filter says who may connect. The first rule that matches decides; with none, a sender may.
type filter []rule

type rule struct {
	allow, byName bool
	pattern       string
}

func declareFilter(o *conf.Options) filter {
	const key = "ipFilterRules"
	enabled := o.Bool("ipFilter", false, "Applies `ipFilterRules`.")
	rules := conf.Typed(o, conf.Option{Key: key, Type: "list",
		Meaning: "Rules such as `allow:ip:10.1.*,allow:name:localhost,deny:ip:*`. The first that matches decides; a sender that none matches is allowed."}, parseFilter)
	switch {
	case enabled && !o.IsSet(key):
		o.Errorf(key, "missing; ipFilter needs rules, such as allow:ip:10.1.*,deny:ip:*")
	case !enabled && o.IsSet(key):
		o.Warnf(key, "not applied; add %s = true", o.FullKey("ipFilter"))
		return nil
	}
	return rules
}

func parseFilter(text string) (rules filter, err error) {
	for each := range strings.SplitSeq(strings.ToLower(text), ",") {
		verdict, rest, _ := strings.Cut(strings.TrimSpace(each), ":")
		kind, pattern, _ := strings.Cut(rest, ":")
		_, err := path.Match(pattern, "")
		if err != nil || pattern == "" || verdict != "allow" && verdict != "deny" || kind != "ip" && kind != "name" {
			return nil, errors.New("expected rules such as allow:ip:10.1.* or deny:name:*.example.org, separated by commas")
		}
		rules = append(rules, rule{verdict == "allow", kind == "name", pattern})
	}
	return rules, nil
}

func (f filter) allows(ip netip.Addr) bool {
	name := sync.OnceValue(func() string { return strings.ToLower(intake.HostName(ip)) })
	for _, r := range f {
		var matches bool
		switch {
		case r.byName && r.pattern == "localhost":
			matches = ip.IsLoopback()
		case r.byName:
			matches, _ = path.Match(r.pattern, name())
		default:
			matches, _ = path.Match(r.pattern, ip.String())
		}
		if matches {
			return r.allow
		}
	}
	return true
}
