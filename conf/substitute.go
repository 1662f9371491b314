package conf

import (
	"fmt"
	"os"
	"regexp"
)

var variable = regexp.MustCompile(`\$?\$\{env:([^{}:]+)(:-[^{}]*)?\}`)

// substitute expands ${env:NAME} and ${env:NAME:-default}; a doubled $ keeps the text.
func substitute(value string) (expanded, fault string) {
	expanded = variable.ReplaceAllStringFunc(value, func(reference string) string {
		if reference[1] == '$' {
			return reference[1:]
		}
		parts := variable.FindStringSubmatch(reference)
		if found, ok := os.LookupEnv(parts[1]); ok {
			return found
		}
		if parts[2] != "" {
			return parts[2][len(":-"):]
		}
		fault = fmt.Sprintf("the environment variable %q is not set; set it, or give a default as in ${env:NAME:-default}", parts[1])
		return reference
	})
	return expanded, fault
}
