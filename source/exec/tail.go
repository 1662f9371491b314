package exec

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"millrace/conf"
)

var (
	followFlag = regexp.MustCompile(`^(-[qvz]*\+?\d*[fF]|--follow)`)
	fromStart  = regexp.MustCompile(`^(-[a-zA-Z]+|--\w+=)?\+[01]$`)
	takesValue = regexp.MustCompile(`^(-[a-zA-Z]*[ncs]|--(lines|bytes|pid|sleep-interval))$`)
)

// adviseOnTail reports whether command is a tail that follows files, and shows how TAILDIR would read them.
func adviseOnTail(o *conf.Options, command string) (follows bool) {
	tail, _, piped := strings.Cut(command, "|")
	words := strings.Fields(tail)
	if len(words) == 0 || filepath.Base(words[0]) != "tail" || !slices.ContainsFunc(words, followFlag.MatchString) {
		return false
	}
	var names, groups []string
	for i, word := range words[1:] {
		if word[0] != '-' && !strings.Contains(word, ">") && !takesValue.MatchString(words[i]) {
			names = append(names, fmt.Sprint("f", len(names)+1))
			groups = append(groups, "filegroups."+names[len(names)-1]+" = "+pattern(strings.Trim(word, `"'`)))
		}
	}
	keys := append([]string{"type = TAILDIR", "filegroups = " + strings.Join(names, " ")}, groups...)
	if !slices.ContainsFunc(words, fromStart.MatchString) {
		keys = append(keys, "skipToEnd = true")
	}
	advice := "tail keeps no position, so each restart or crash loses or repeats lines. These keys, in place of type and command, deliver each line once:"
	for _, key := range keys {
		advice += "\n    " + o.FullKey(key)
	}
	if piped {
		advice += "\n  Interceptors such as regex_filter and search_replace can do the rest of the pipe."
	}
	o.Warnf("command", "%s", advice)
	return true
}

// pattern turns a path with wildcards into a file group. It needs no backslash, which a properties file would eat.
func pattern(path string) string {
	dir, name := filepath.Split(path)
	return dir + strings.NewReplacer("*", ".*", "?", ".", ".", "[.]", "+", "[+]", "(", "[(]", ")", "[)]").Replace(name)
}
