package kafka

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func TestJAASValues(t *testing.T) {
	for text, want := range map[string]string{
		`plain`: "plain", `/etc/a.keytab`: "/etc/a.keytab", `""`: "", `";"`: ";", `'a "b"'`: `a "b"`,
		`"a\"b\\c"`: `a"b\c`, `"\t\101\7\400\q"`: "\tA\a 0q", `"// /* */"`: "// /* */", `"größe"`: "größe",
	} {
		module, err := parseJAAS("a.B Required x=" + text + ";")
		if err != nil || module.class != "a.B" || !maps.Equal(module.options, map[string]string{"x": want}) {
			t.Errorf("%s: got %+v, %v; want %q", text, module, err, want)
		}
	}
	for _, text := range []string{"", ";", "a.B;", "a.B needed;", "a.B required x=/*;", "a.B required", "a.B required x;", "a.B required x=;", "a.B required; c.D required;", "Name { a.B required; };"} {
		if module, err := parseJAAS(text); err == nil {
			t.Errorf("%q was read as %+v", text, module)
		}
	}
}

// spellJAAS writes a module in one of the many ways that mean the same.
func spellJAAS(r *rand.Rand, module loginModule) string {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	gap := func() string { return pick(" ", "\t\n", ` /* "; */ `, " // it's x=1;\n") }
	quote := func(value string) string {
		mark := pick(`"`, `'`)
		return mark + strings.NewReplacer(`\`, pick(`\\`, `\134`), mark, `\`+mark, "\n", pick(`\n`, `\012`)).Replace(value) + mark
	}
	text := pick("", gap()) + module.class + gap() + pick("required", "OPTIONAL")
	for name, value := range module.options {
		text += gap() + quote(name) + pick("", gap()) + "=" + pick("", gap()) + quote(value)
	}
	return text + pick("", gap()) + ";" + pick("", gap())
}

func checkJAASRoundTrip(t *testing.T, seed uint64, want loginModule) {
	t.Helper()
	text := spellJAAS(rand.New(rand.NewPCG(seed, 1)), want)
	if got, err := parseJAAS(text); err != nil || got.class != want.class || !maps.Equal(got.options, want.options) {
		t.Fatalf("seed %d: %q gave %+v, %v; want %+v", seed, text, got, err, want)
	}
}

func TestJAASReadsAnySpelling(t *testing.T) {
	alphabet := []rune("an07 \t\n\\\"'=;{}/*#é日")
	for seed := range uint64(2000) {
		r := rand.New(rand.NewPCG(seed, 0))
		module := loginModule{"org.example.Module", map[string]string{}}
		for i := range r.IntN(4) {
			value := make([]rune, r.IntN(10))
			for j := range value {
				value[j] = alphabet[r.IntN(len(alphabet))]
			}
			module.options[fmt.Sprint("option", i)] = string(value)
		}
		checkJAASRoundTrip(t, seed, module)
	}
}

func FuzzJAAS(f *testing.F) {
	f.Add(`a.PlainLoginModule required username="u" password='p\'\101';`)
	f.Add("/* c */ a.Krb5LoginModule optional useKeyTab=true // c\n keyTab=/a;")
	f.Add(`a required password="p;`)
	// The messages are few and fixed, so none can quote a password.
	fixed := regexp.MustCompile(`^(a quotation mark or a comment is not closed|expected the form CLASS required NAME="VALUE" \.\.\.;|` +
		`after the login module's class: expected one of required, requisite, sufficient, optional|option \d+ is not of the form NAME="VALUE"|` +
		`the semicolon at the end is missing|text follows the semicolon; give one login module only)$`)
	f.Fuzz(func(t *testing.T, text string) {
		if module, err := parseJAAS(text); err == nil {
			checkJAASRoundTrip(t, uint64(len(text)), *module)
		} else if !fixed.MatchString(err.Error()) {
			t.Errorf("%q: unexpected message %q", text, err)
		}
	})
}
