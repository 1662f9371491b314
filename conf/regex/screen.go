package regex

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// screen says whether a text has a match, with one look in a table for each
// character. Go's engine takes ten times as long to find that there is none,
// unless the pattern begins with plain text. The table is the deterministic
// automaton of the engine's own program, in which a state is a set of its instructions.
type screen struct {
	starts []rune // of the classes: runs of characters that every instruction treats alike
	ascii  [utf8.RuneSelf]int32
	// A state is the index of its row, which has the next state for each class, and then for the end of the text.
	next []int32
	// exact is false if there are anchors other than \A and \z. They are taken to hold, so a yes is only a maybe.
	exact bool
}

// The two states that end a scan.
const (
	matched int32 = -1 - iota
	hopeless
)

// A pattern that needs more than this goes without a screen.
const (
	maxInstructions = 500
	maxCells        = 1 << 14
)

// newScreen returns nil if a screen would be too large, or no help.
func newScreen(linear string) *screen {
	tree, err := syntax.Parse(linear, syntax.Perl)
	if err != nil {
		return nil
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil || len(program.Inst) > maxInstructions {
		return nil
	}
	if prefix, _ := program.Prefix(); prefix != "" {
		return nil
	}
	s := &screen{starts: classStarts(program), exact: !slices.ContainsFunc(program.Inst, func(i syntax.Inst) bool {
		return i.Op == syntax.InstEmptyWidth && syntax.EmptyOp(i.Arg)&^textEnds != 0
	})}
	for c := range s.ascii {
		s.ascii[c] = s.class(rune(c))
	}
	if !s.fill(program) {
		return nil
	}
	return s
}

func classStarts(program *syntax.Prog) []rune {
	starts := []rune{0}
	for _, i := range program.Inst {
		for n, r := range i.Rune { // the two ends of each range
			starts = append(starts, r+rune(n%2))
		}
		if len(i.Rune) == 1 { // or one character, perhaps in any case
			for r, again := i.Rune[0], false; !again; again = r == i.Rune[0] {
				starts, r = append(starts, r, r+1), unicode.SimpleFold(r)
			}
		}
	}
	slices.Sort(starts)
	return slices.Compact(starts)
}

func (s *screen) class(r rune) int32 {
	after, _ := slices.BinarySearch(s.starts, r+1)
	return int32(after - 1)
}

// fill makes a row for each state that can be reached, and reports whether they fit.
func (s *screen) fill(program *syntax.Prog) bool {
	start, width := uint32(program.Start), len(s.starts)+1
	states, rows := [][]uint32{reach(program, []uint32{start}, syntax.EmptyBeginText)}, map[string]int32{}
	matches := func(state []uint32) bool {
		return slices.ContainsFunc(state, func(at uint32) bool { return program.Inst[at].Op == syntax.InstMatch })
	}
	for n := 0; n < len(states); n++ {
		if len(states)*width > maxCells {
			return false
		}
		for _, r := range s.starts {
			moved := []uint32{start} // a match may begin anywhere
			for _, at := range states[n] {
				if i := &program.Inst[at]; i.MatchRune(r) {
					moved = append(moved, i.Out)
				}
			}
			state := reach(program, moved, 0)
			key := fmt.Sprint(state)
			switch row, known := rows[key]; {
			case matches(states[n]) || matches(state):
				s.next = append(s.next, matched)
			case len(state) == 0:
				s.next = append(s.next, hopeless)
			case known:
				s.next = append(s.next, row)
			default:
				rows[key] = int32(len(states) * width)
				s.next, states = append(s.next, rows[key]), append(states, state)
			}
		}
		here, end := syntax.EmptyEndText, hopeless
		if n == 0 {
			here = textEnds
		}
		if matches(reach(program, states[n], here)) {
			end = matched
		}
		s.next = append(s.next, end)
	}
	return true
}

const textEnds = syntax.EmptyBeginText | syntax.EmptyEndText

// reach returns, in order, the instructions at which the program waits once it has gone as far as it can without a character.
func reach(program *syntax.Prog, from []uint32, here syntax.EmptyOp) (waiting []uint32) {
	var seen [maxInstructions]bool
	var visit func(at uint32)
	visit = func(at uint32) {
		if seen[at] {
			return
		}
		seen[at] = true
		i := &program.Inst[at]
		switch unmet := syntax.EmptyOp(i.Arg) & textEnds &^ here; {
		case i.Op == syntax.InstAlt || i.Op == syntax.InstAltMatch:
			visit(i.Out)
			visit(i.Arg)
		case i.Op == syntax.InstNop || i.Op == syntax.InstCapture || i.Op == syntax.InstEmptyWidth && unmet == 0:
			visit(i.Out)
		case i.Op != syntax.InstEmptyWidth || unmet == syntax.EmptyEndText:
			waiting = append(waiting, at)
		}
	}
	for _, at := range from {
		visit(at)
	}
	slices.Sort(waiting)
	return waiting
}

// passes reports whether text may have a match. A nil screen passes everything.
func (s *screen) passes(text []byte) bool {
	if s == nil {
		return true
	}
	var state int32
	for i := 0; i < len(text) && state >= 0; {
		if c := text[i]; c < utf8.RuneSelf {
			state, i = s.next[state+s.ascii[c]], i+1
		} else {
			r, size := utf8.DecodeRune(text[i:])
			state, i = s.next[state+s.class(r)], i+size
		}
	}
	if state >= 0 {
		state = s.next[int(state)+len(s.starts)]
	}
	return state == matched
}
