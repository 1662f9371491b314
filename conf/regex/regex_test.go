package regex

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"millrace/testbed/rig"
)

func mustCompile(t *testing.T, pattern string) *Regexp {
	t.Helper()
	r, err := Compile(pattern)
	if err != nil {
		t.Fatalf("%s: %v", pattern, err)
	}
	return r
}

func replace(t *testing.T, pattern, replacement, text string) string {
	t.Helper()
	replacer, err := mustCompile(t, pattern).Replacer(replacement)
	if err != nil {
		t.Fatalf("%s: %v", replacement, err)
	}
	out, matched, err := replacer.Append(nil, []byte(text))
	if err != nil {
		t.Fatalf("%s: %v", pattern, err)
	}
	if !matched {
		return text
	}
	return string(out)
}

// javaCases are a pattern, a text, and the text with each match in <>. The testbed has Java confirm them.
var javaCases = [][3]string{
	{`(?<=id=)\d+(?!\d*x)`, "id=12 id=34x 56", "id=<12> id=34x 56"},
	{`(\w)\1`, "aab cc", "<aa>b <cc>"},
	{`(?i)(?<c>a)\k<c>`, "aA", "<aA>"},
	{`(a)\11`, "aa1", "<aa1>"},
	{`a++a|b?+b`, "aaa bb", "aaa <bb>"},
	{`(?:a++)?a`, "aa", "<a><a>"},
	{`(?>a|ab)c`, "abc ac", "abc <ac>"},
	{`\p{Alpha}+`, "ab1é", "<ab>1é"},
	{`(?U)\p{Alpha}+\w`, "abé商", "<abé商>"},
	{`\p{IsHan}\p{InCJKUnifiedIdeographs}\pL\P{Lu}`, "商品ab", "<商品ab>"},
	{`\p{javaLowerCase}\p{sc=Greek}\p{Punct}`, "éπ~", "<éπ~>"},
	{`\Qa.b\E+|[\Q]-\E]`, "a.bb axb ]-", "<a.bb> axb <]><->"},
	{`\\Q.`, `\Qx`, `<\Qx>`},
	{`[a-z&&[^aeiou]]+`, "strength", "<str>e<ngth>"},
	{`[^a[b-c]]`, "abd", "ab<d>"},
	{`[]a-]+[\w-.]`, "]a--", "<]a-->"},
	{`[[:alpha:]]+`, "b:ap", "b<:ap>"},
	{`\s\h\v`, "\v\u00a0\u2028", "<\v\u00a0\u2028>"},
	{`\0101\x42\u0043\x{44}\cI\e\uD83D\uDE00`, "ABCD\t\x1b😀", "<ABCD\t\x1b😀>"},
	{`.+`, "a\rb\u0085c", "<a>\r<b>\u0085<c>"},
	{`(?s).+`, "a\nb", "<a\nb>"},
	{`(?d).+`, "a\rb\nc", "<a\rb>\n<c>"},
	{`a$`, "a\na\r\n", "a\n<a>\r\n"},
	{`$`, "a\r\n", "a<>\r\n<>"},
	{`(?m)^a$`, "a\r\na\ra", "<a>\r\n<a>\r<a>"},
	{`(?m)^`, "a\r\nb\n", "<>a\r\n<>b\n"},
	{`a\Z|b\z`, "ba\n", "b<a>\n"},
	{`\R`, "a\r\nb", "a<\r\n>b"},
	{`\berror\b`, "error 错error", "<error> 错error"},
	{`(?i)k|é`, "K\u212aÉ", "<K>\u212aÉ"},
	{`(?iu)é`, "É", "<É>"},
	{`(?i)[^a-c]`, "Bd", "B<d>"},
	{`(a(?i)b|c)d`, "aBd Cd CD", "<aBd> <Cd> CD"},
	{"(?x) a [ b ] + # note\n c", "abbc", "<abbc>"},
	{`a*`, "baaac", "<>b<aaa><>c<>"},
	{`\Ga`, "aaba", "<a><a>ba"},
	{`a{2}b{1,}?c{0,1}}`, "aabb}", "<aabb}>"},
	{`x{1001}`, strings.Repeat("x", 1002), "<" + strings.Repeat("x", 1001) + ">x"},
}

func TestJavaMeaning(t *testing.T) {
	for _, c := range javaCases {
		if got := replace(t, c[0], "<$0>", c[1]); got != c[2] {
			t.Errorf("%s on %q: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestReplacement(t *testing.T) {
	check := func(pattern, replacement, text, want string) {
		t.Helper()
		if got := replace(t, pattern, replacement, text); got != want {
			t.Errorf("%s to %s: got %q, want %q", pattern, replacement, got, want)
		}
	}
	check(`(?<user>\w+)@(\w+)`, `$2:${user}\$\\`, "a@b c@d", `b:a$\ d:c$\`)
	check(`(a)|(b)`, `[$1$20]`, "ab", "[a0][b0]")
	// Bytes that are not UTF-8 pass, in either engine.
	check(`<(.*)>`, `[$1]`, "\xff<\xe5\x95é>\xc0", "\xff[\xe5\x95é]\xc0")
	check(`(?<=<)(.*)>`, `[$1]`, "\xff<\xe5\x95é>\xc0", "\xff<[\xe5\x95é]\xc0")

	for _, bad := range []string{`$`, `$x`, `$2`, `${no}`, `${}`, `${a`, `a\`} {
		if _, err := mustCompile(t, `(a)`).Replacer(bad); err == nil {
			t.Errorf("the replacement %s was accepted", bad)
		}
	}
}

func TestBadPatterns(t *testing.T) {
	for pattern, want := range map[string]string{
		`(a`: "not closed", `a)`: "has no (", `[a`: "not closed", `*a`: "repeats nothing", `{"a":1}`: "write [{]", `a**`: "repeats nothing",
		`[z-a]`: "backwards", `a{3,1}`: "wrong way", `a{99999999999}`: "too large", `\p{Nope}`: "no class", `\y`: "means nothing", `a\`: "too soon",
		`(a)\2`: "does not have", `\k<x>`: "no group", `(?<a>.)(?<a>.)`: "used once", `(?q)`: "flags", `\u12`: "4 hex", `\x{110000}`: "number",
		strings.Repeat("(", 500): "too deeply",
	} {
		if _, err := Compile(pattern); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: got %v, want %q", pattern, err, want)
		}
	}
}

func TestWholeAndSplit(t *testing.T) {
	r, err := CompileWhole(`(?!.*\.tmp$)app|app.*log`)
	rig.Must(t, err)
	for name, want := range map[string]bool{"app": true, "app.1.log": true, "app.log.tmp": false, "xapp": false, "app\n": false} {
		if r.MatchString(name) != want {
			t.Errorf("%q: want %t", name, want)
		}
	}
	if got, err := mustCompile(t, `\s*,\s*`).Split(",a , b,,c"); err != nil || !slices.Equal(got, []string{"a", "b", "c"}) {
		t.Errorf("split: got %q, %v", got, err)
	}
}

func TestAStallIsNotThePatternsFault(t *testing.T) {
	t.Parallel()
	var starts []int
	err := mustCompile(t, `(?<=a)b`).backtrack([]byte("ab ab ab"), func(s Spans) bool {
		if starts = append(starts, s[0]); len(starts) == 2 {
			time.Sleep(timeLimit)
		}
		return true
	})
	if err != nil || !slices.Equal(starts, []int{1, 4, 7}) {
		t.Errorf("matches at %v, and %v", starts, err)
	}
}

func TestOnlyBacktrackingHasALimit(t *testing.T) {
	text := []byte(strings.Repeat("a", 200) + "!")
	if found, err := mustCompile(t, `^(a|aa)+$`).Test(text); found || err != nil {
		t.Errorf("the linear engine: got %t, %v", found, err)
	}
	if _, err := mustCompile(t, `^(a|aa)+\1$`).Test(text); !errors.Is(err, ErrLimit) {
		t.Errorf("the backtracking engine: got %v", err)
	}
}

// randomPattern leaves out counted groups, which Java ends early once a round matches nothing.
func randomPattern(random *rand.Rand, depth int) (pattern string) {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for range 1 + random.IntN(3) {
		switch n := random.IntN(10); {
		case n < 2 && depth > 0:
			pattern += pick("(", "(?:", "(?i:", "(?s:", "(?m:") + randomPattern(random, depth-1) + pick("", "|"+randomPattern(random, depth-1)) + ")" + pick("", "", "?", "+", "*?", "?+")
		case n < 4:
			pattern += pick("^", "$", `\Z`, `\A`, `(?=a)`, `(?<!b)`, `(?m:^)`, `(?m:$)`)
		default:
			pattern += pick("a", "b", "é", ".", `\w`, `\S`, `\n`, "[ab]", "[^a]", `[\w&&[^b]]`) + pick("", "", "", "*", "+", "?", "*?", "{1,2}", "++")
		}
	}
	return pattern
}

func randomText(random *rand.Rand) (text string) {
	parts := []string{"a", "a", "b", "b", "A", " ", "é", "\n", "\r", "\r\n"}
	for range random.IntN(7) {
		text += parts[random.IntN(len(parts))]
	}
	return text
}

func checkEnginesAgree(t *testing.T, r *Regexp, text []byte) {
	t.Helper()
	var chosen, backtracked []Spans
	first, err := r.Find(text)
	if errors.Join(err, r.each(text, func(s Spans) { chosen = append(chosen, s) }),
		r.backtrack(text, func(s Spans) bool { backtracked = append(backtracked, s); return true })) != nil {
		return
	}
	if !slices.EqualFunc(chosen, backtracked, slices.Equal) || !slices.Equal(first, append(backtracked, nil)[0]) {
		t.Fatalf("%q on %q: first %v and all %v, but by backtracking %v", r, text, first, chosen, backtracked)
	}
	if found, err := r.Test(text); err == nil && found != (first != nil) {
		t.Fatalf("%q on %q: Test says %t, but the first match is %v", r, text, found, first)
	}
	replacer, _ := r.Replacer("$0")
	if out, matched, _ := replacer.Append(nil, text); matched && !bytes.Equal(out, text) {
		t.Fatalf("%q changed %q to %q", r, text, out)
	}
}

func TestEnginesAgree(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 6))
	for range 4000 {
		pattern := randomPattern(random, 2)
		r := mustCompile(t, pattern)
		whole, _ := CompileWhole(pattern)
		for range 10 {
			checkEnginesAgree(t, r, []byte(randomText(random)))
			checkEnginesAgree(t, whole, []byte(randomText(random)))
		}
	}
}

func FuzzCompile(f *testing.F) {
	for _, c := range javaCases[:len(javaCases)-1] {
		f.Add(c[0], "<$1${c}>", []byte(c[1]+"\xff"))
	}
	f.Fuzz(func(t *testing.T, pattern, replacement string, text []byte) {
		if r, err := Compile(pattern); err == nil {
			checkEnginesAgree(t, r, text)
			if replacer, err := r.Replacer(replacement); err == nil {
				_, _, _ = replacer.Append(nil, text) // it must not panic
			}
		}
	})
}
