package conf

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Severity says what a problem means for the agent.
type Severity int

// An Error keeps the agent from starting. A Note needs no action.
const (
	Note Severity = iota
	Warning
	Error
)

func (s Severity) String() string { return [...]string{"note", "warning", "error"}[s] }

// Problem is one finding about a configuration.
type Problem struct {
	Severity Severity
	File     string
	Line     int // zero if there is none to point at
	Key      string
	Message  string
}

func (p Problem) String() string {
	place := p.File
	if p.Line > 0 {
		place += ":" + strconv.Itoa(p.Line)
	}
	if p.Key == "" {
		return fmt.Sprintf("%s: %s: %s", place, p.Severity, p.Message)
	}
	printable := strconv.Quote(p.Key)
	return fmt.Sprintf("%s: %s: %s: %s", place, p.Severity, printable[1:len(printable)-1], p.Message)
}

// Problems is a list of findings. As an error it prints one on each line.
type Problems []Problem

// AtLeast returns the problems of the given severity or worse, in file order.
func (ps Problems) AtLeast(least Severity) Problems {
	kept := slices.DeleteFunc(slices.Clone(ps), func(p Problem) bool { return p.Severity < least })
	slices.SortStableFunc(kept, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	return kept
}

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// A value that is not declared secret may hold a password all the same: in a URL, or from a line that was joined to it.
var credentials = regexp.MustCompile(`(://)[^\s"/@:]*:[^\s"]*(@)|(?i:((?:password|secret)[\w.-]*\s*=\s*)(?:\\.|[^\s"&;])+)`)

func (f *File) report(severity Severity, key string, line int, message string) {
	message = credentials.ReplaceAllString(message, "$1$3***$2")
	f.Problems = append(f.Problems, Problem{severity, f.Path, line, key, message})
}

// Agents returns the names of the agents in the file.
func (f *File) Agents() []string {
	names := map[string]bool{}
	for key := range f.entries {
		if name, kind, _ := strings.Cut(key, "."); kind == "sources" || kind == "channels" || kind == "sinks" {
			names[name] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// WarnUnused reports the keys that nothing asked for, other than other agents'.
func (f *File) WarnUnused(agent string) {
	agents := f.Agents()
	for _, key := range slices.Sorted(maps.Keys(f.entries)) {
		e := f.entries[key]
		owner, _, _ := strings.Cut(key, ".")
		if e.used || e.referenced || owner != agent && slices.Contains(agents, owner) {
			continue
		}
		switch likely, list := f.likelyKey(key), f.listLacking(key); {
		case list != "": // the likeliest key would be another component's
			f.report(Warning, key, e.line, "ignored, because "+list+" does not list this component")
		case likely != "":
			f.report(Warning, key, e.line, "unknown key, ignored; did you mean "+likely+"?")
		case owner == agent:
			f.report(Warning, key, e.line, "unknown key, ignored")
		default: // not quoted: a stray paste may be a password
			f.report(Warning, "", e.line, "this line is not a setting of any agent; ignored")
		}
	}
}

// listLacking returns the list, such as a1.sinks, that should name the component which key belongs to, and does not.
func (f *File) listLacking(key string) string {
	parts := strings.Split(key, ".")
	for _, at := range []int{2, 4} { // a component, then an interceptor
		if len(parts) <= at+1 {
			break
		}
		list, own := strings.Join(parts[:at], "."), strings.Join(parts[:at+1], ".")+"."
		inUse := slices.ContainsFunc(f.declared, func(d string) bool { return strings.HasPrefix(d, own) })
		if !inUse && slices.Contains(f.declared, list) {
			return list
		}
	}
	return ""
}

// likelyKey finds the declared key that key misspells, or gives with a part too few or too many.
func (f *File) likelyKey(key string) string {
	parts := strings.Split(strings.ToLower(key), ".")
	for _, declared := range f.declared {
		other := strings.Split(strings.ToLower(declared), ".")
		if len(parts) > 3 && (lacksOne(parts, other) || lacksOne(other, parts)) {
			return declared
		}
	}
	return Nearest(key, f.declared)
}

// lacksOne reports whether short is long without one of the inner parts of its property name.
func lacksOne(short, long []string) bool {
	for i := 3; i < len(long)-1; i++ {
		if slices.Equal(short, slices.Delete(slices.Clone(long), i, i+1)) {
			return true
		}
	}
	return false
}

// Nearest returns the candidate that word most likely misspells, or "".
func Nearest(word string, candidates []string) string {
	nearest, limit := "", min(3, len(word)/3+1)
	for _, candidate := range candidates {
		if len(word) > len(candidate)+limit {
			continue
		}
		if d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); d <= limit {
			nearest, limit = candidate, d-1
		}
	}
	return nearest
}
