package bucket

import (
	"fmt"
	"os"
	"strings"

	"millrace/internal/hostinfo"
)

func hostEscape(word string) (string, error) {
	switch strings.ToLower(word) {
	case "localhost":
		return os.Hostname()
	case "ip":
		address, err := hostinfo.Address()
		return strings.ReplaceAll(address, ":", "%3A"), err
	case "fqdn":
		return hostinfo.FullName()
	}
	return "", fmt.Errorf("%%[%s] is not an escape; use %%[localhost], %%[IP] or %%[FQDN]", word)
}
