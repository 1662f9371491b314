// Package fieldname warns of a field that is named in another language's way.
// Such a name is valid, and would quietly match nothing.
package fieldname

import (
	"regexp"

	"millrace/conf"
	"millrace/event"
)

var (
	root  = regexp.MustCompile(`^(json|\$)\.`) // as in an expression, and in JSONPath
	index = regexp.MustCompile(`(\w)\[(\d+)\]`)
)

// Check warns if name, the value of key, seems to be such a name.
func Check(o *conf.Options, key, name string) {
	likely := root.ReplaceAllString(name, "")
	for index.MatchString(likely) {
		likely = index.ReplaceAllString(likely, "$1.$2")
	}
	if likely != name {
		o.Warnf(key, "%q is taken as keys joined by dots, from the top of the body; did you mean %s?", name, likely)
	}
}

// Path checks a gjson path, and returns it.
func Path(o *conf.Options, key, name string) event.Path {
	Check(o, key, name)
	return event.NewPath(name)
}
