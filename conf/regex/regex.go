// Package regex matches bytes against regular expressions in Java's syntax, with
// Java's meaning.
//
// A pattern is translated for two engines. Go's, which takes linear time, serves
// wherever it gives Java's answer. A backtracking one with a time limit serves
// for lookaround, backreferences, possessives and atomic groups, and for the few
// texts on which the two disagree about an anchor. To both, a byte that is not
// UTF-8 is one character, U+FFFD; positions always refer to the original bytes.
package regex

import (
	"errors"
	"regexp"

	"github.com/dlclark/regexp2/v2"
)

// Reason is the event.Reject reason for ErrLimit.
const Reason = "regex_limit"

// ErrLimit means that the backtracking engine gave up on a text.
var ErrLimit = errors.New("the regular expression took over a second, or too much memory, on this text; " +
	"take nested repeats such as (a+)+ out of it")

// Regexp is a compiled pattern. It is safe for concurrent use.
type Regexp struct {
	pattern string
	names   []string // of groups 1 and up; "" for one without

	linear       *regexp.Regexp // nil if it can never serve
	screen       *screen        // nil if it has none
	anchors      anchors
	mayBeEmpty   bool
	backtracking *regexp2.Regexp
}

// Compile prepares a pattern that is searched for anywhere in a text, like Java's Matcher.find.
func Compile(pattern string) (*Regexp, error) { return compile(pattern, "", "") }

// CompileWhole prepares a pattern that must match all of a text, like Java's Matcher.matches.
func CompileWhole(pattern string) (*Regexp, error) { return compile(pattern, `\A(?:`, `)\z`) }

func compile(pattern, before, after string) (*Regexp, error) {
	t, err := translate(pattern)
	if err != nil {
		return nil, err
	}
	r := &Regexp{pattern: pattern, names: t.names, anchors: t.anchors, mayBeEmpty: t.mayBeEmpty}
	if r.backtracking, err = compileBacktracking(before + t.backtracking + after); err != nil {
		return nil, err
	}
	if !t.needsBacktracking {
		r.linear, _ = regexp.Compile(before + t.linear + after) // it refuses large counts, which the other then serves
		r.screen = newScreen(before + t.linear + after)
	}
	return r, nil
}

func (r *Regexp) String() string { return r.pattern }

// Groups returns the number of capturing groups.
func (r *Regexp) Groups() int { return len(r.names) }

func (r *Regexp) linearServes(text []byte) bool { return r.linear != nil && r.anchors.agreeOn(text) }

// Test reports whether text has a match. Its only error is ErrLimit.
func (r *Regexp) Test(text []byte) (bool, error) {
	if r.linearServes(text) {
		return r.screen.passes(text) && (r.screen != nil && r.screen.exact || r.linear.Match(text)), nil
	}
	m, err := r.Find(text)
	return m != nil, err
}

// Match is Test where there is no event to reject: ErrLimit counts as no match.
func (r *Regexp) Match(text []byte) bool {
	found, _ := r.Test(text)
	return found
}

// MatchString is Match for a string.
func (r *Regexp) MatchString(text string) bool { return r.Match([]byte(text)) }

// Spans holds the start and end of a match, then of each group; -1 for a group that took no part.
type Spans []int

// Group returns the part of text that group n matched, or nil. Group 0 is the whole match.
func (s Spans) Group(text []byte, n int) []byte {
	if s[2*n] < 0 {
		return nil
	}
	return text[s[2*n]:s[2*n+1]]
}

// Find returns the first match, or nil. Its only error is ErrLimit.
func (r *Regexp) Find(text []byte) (first Spans, err error) {
	if !r.linearServes(text) {
		err = r.backtrack(text, func(s Spans) bool { first = s; return false })
	} else if r.screen.passes(text) {
		first = r.linear.FindSubmatchIndex(text)
	}
	return first, err
}

// each calls use for every match.
func (r *Regexp) each(text []byte, use func(Spans)) error {
	// Java finds an empty match right after another match, and Go does not.
	if r.mayBeEmpty || !r.linearServes(text) {
		return r.backtrack(text, func(s Spans) bool { use(s); return true })
	}
	if !r.screen.passes(text) {
		return nil
	}
	for _, s := range r.linear.FindAllSubmatchIndex(text, -1) {
		use(s)
	}
	return nil
}

// Split returns the pieces of text between matches, without the empty ones. Its only error is ErrLimit.
func (r *Regexp) Split(text string) (pieces []string, err error) {
	from := 0
	cut := func(s Spans) {
		if s[0] > from {
			pieces = append(pieces, text[from:s[0]])
		}
		from = s[1]
	}
	err = r.each([]byte(text), cut)
	cut(Spans{len(text), len(text)})
	return pieces, err
}
