package bucket

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode/utf8"
)

// appendEscaped appends a header's value as Hive writes a partition value. It
// also escapes what is not UTF-8, and a dot or underscore that would begin a
// name, since that would hide the data or, as "..", leave the root.
func appendEscaped(out, value []byte) []byte {
	for len(value) > 0 {
		r, size := utf8.DecodeRune(value)
		beginsName := len(out) == 0 || out[len(out)-1] == '/'
		if r < ' ' || strings.ContainsRune("\"#%'*/:=?\\\x7f{[]^", r) || r == utf8.RuneError && size == 1 ||
			beginsName && (r == '.' || r == '_') {
			out = fmt.Appendf(out, "%%%02X", value[0])
		} else {
			out = append(out, value[:size]...)
		}
		value = value[size:]
	}
	return out
}

// shorten cuts a name to limit bytes, and keeps different names different.
func shorten(name string, limit int) string {
	if len(name) <= limit {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	suffix := fmt.Sprintf("~%x", sum[:8])
	return strings.ToValidUTF8(name[:limit-len(suffix)], "") + suffix
}
