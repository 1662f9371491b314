package http

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"millrace/conf"
)

// policy says after which answers an event is sent again.
type policy struct {
	byStatus map[string]bool // by "404" or "4XX"
	fallback bool
}

var statusName = regexp.MustCompile(`^[1-5](\d\d|XX)$`)

func declarePolicy(o *conf.Options) policy {
	p := policy{byStatus: map[string]bool{}}
	p.fallback = o.Bool("defaultRollback", true, "Whether an event is sent again after an answer other than 2XX, 400, 413 and 422. Otherwise it is rejected, as it is after those three.")
	for _, pair := range o.Map("rollback", "The same for one status, such as `404`, or a class, such as `4XX`.") {
		name := strings.ToUpper(pair.Name)
		choice, err := conf.OneOf(pair.Value, "true", "false")
		if p.byStatus[name] = choice == "true"; err != nil || !statusName.MatchString(name) {
			o.Errorf("rollback."+pair.Name, "expected a status such as 404 or 4XX in the key, and true or false as the value")
		}
	}
	const why = "The agent pauses after each failure and never after a success, and it counts every event."
	o.Ignored(why, "defaultBackoff", "defaultIncrementMetrics")
	for _, family := range []string{"backoff", "incrementMetrics"} {
		for _, pair := range o.Map(family, "Has no effect. "+why) {
			o.Ignored(why, family+"."+pair.Name)
		}
	}
	return p
}

func (p policy) retries(status int) bool {
	code := strconv.Itoa(status)
	for _, name := range [...]string{code, code[:1] + "XX"} {
		if again, set := p.byStatus[name]; set {
			return again
		}
	}
	aboutTheEvent := status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge || status == http.StatusUnprocessableEntity
	return p.fallback && status/100 != 2 && !aboutTheEvent
}
