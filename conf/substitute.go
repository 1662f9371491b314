package conf

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
)

// substitute gives every entry its value: its text with each ${...} expanded.
func (f *File) substitute() {
	for key, e := range f.entries {
		x := expansion{file: f, key: key, entry: e}
		e.value = trim(x.expand(e.text))
	}
}

// expansion is the work on one entry, which is told of what goes wrong.
type expansion struct {
	file       *File
	key        string
	entry      *entry
	references int
}

// More references than this in one value mean a loop.
const maxReferences = 200

func (x *expansion) fail(format string, args ...any) {
	x.entry.fault = cmp.Or(x.entry.fault, fmt.Sprintf(format, args...))
}

func (x *expansion) expand(text string) string {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, "${")
		if out.WriteString(before); !found {
			return out.String()
		}
		switch end := closingBrace(rest); {
		case strings.HasSuffix(before, "$"): // $${ stands for ${
			out.WriteString("{")
			text = rest
		case end < 0:
			return out.String() + "${" + rest
		default:
			out.WriteString(x.resolve(rest[:end]))
			text = rest[end+1:]
		}
	}
}

// closingBrace finds the end of the reference that s begins inside, or returns -1.
func closingBrace(s string) int {
	depth := 0
	for i := range len(s) {
		if strings.HasPrefix(s[i:], "${") {
			depth++
		} else if s[i] == '}' {
			if depth--; depth < 0 {
				return i
			}
		}
	}
	return -1
}

// resolve returns what ${reference} stands for.
func (x *expansion) resolve(reference string) string {
	if x.references++; x.references > maxReferences {
		x.fail("its ${...} references lead back to themselves; write the value out")
		return ""
	}
	name, fallback, hasFallback := strings.Cut(reference, ":-")
	if closingBrace(name+"}") < 0 { // that :- belongs to a reference inside the name
		name, hasFallback = reference, false
	}
	name = x.expand(name)
	value, found, ifMissing := x.lookup(name)
	switch {
	case found:
		return x.expand(value)
	case hasFallback:
		return x.expand(fallback)
	case ifMissing != "":
		x.fail("%s", ifMissing)
	case !strings.HasSuffix(x.key, ".replaceString") && !strings.HasSuffix(x.key, ".command"): // there it is a regex's group, or the shell's
		x.entry.doubts = append(x.entry.doubts, "a ${...} here names no key of this file and is kept as text; for an environment variable write ${env:NAME}")
	}
	return "${" + name + "}"
}

var filterCall = regexp.MustCompile(`^([^\[]+)\[['"]?([-\w]+)['"]?\]$`)

// lookup also says what is wrong if there is no value, unless Flume too would take the reference for plain text.
func (x *expansion) lookup(name string) (value string, found bool, ifMissing string) {
	if prefix, rest, ok := strings.Cut(name, ":"); ok {
		switch strings.ToLower(prefix) {
		case "env":
			return environment(rest)
		case "sys":
			value, found = lookupProperty(rest)
			return value, found, fmt.Sprintf("the property %q is not set; pass -D%s=VALUE, or give a default as in ${sys:NAME:-default}", rest, rest)
		case "date":
			x.fail("${date:...} would be the date of the agent's start for ever; in a sink's path use escapes such as %%Y-%%m-%%d, " +
				"in a file group a regular expression, and elsewhere ${env:NAME}")
		case "java":
			x.fail("${java:...} describes a JVM, and there is none; write the value out, or use ${env:NAME}")
		}
	}
	if call := filterCall.FindStringSubmatch(name); call != nil {
		agent, _, _ := strings.Cut(x.key, ".")
		if slices.Contains(SplitList(x.textOf(agent+".configfilters")), call[1]) {
			return x.filter(x.textOf(agent+".configfilters."+call[1]+".type"), call[2])
		}
	}
	if other := x.file.entries[name]; other != nil {
		other.referenced = true
		return trim(other.text), true, ""
	}
	if strings.HasSuffix(Property("propertiesImplementation"), ".EnvVarResolverProperties") {
		if value, found = os.LookupEnv(name); found {
			return value, true, ""
		}
	}
	return "", false, ""
}

func (x *expansion) filter(kind, key string) (value string, found bool, ifMissing string) {
	if strings.EqualFold(kind, "env") || strings.HasSuffix(kind, ".EnvironmentVariableConfigFilter") {
		return environment(key)
	}
	return "", false, "only a config filter of type env is supported; have the start script fetch the value into an environment variable, and write ${env:NAME}"
}

func (x *expansion) textOf(key string) string {
	if e := x.file.entries[key]; e != nil {
		return trim(e.text)
	}
	return ""
}

func environment(name string) (value string, found bool, ifMissing string) {
	value, found = os.LookupEnv(name)
	return value, found, fmt.Sprintf("the environment variable %q is not set; set it, or give a default as in ${env:NAME:-default}", name)
}
