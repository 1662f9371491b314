package cmd

import "testing"

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		"plain 日志 ~\n": "plain 日志 ~\n",
		"\x1b[2J\t":    `\u001b[2J\u0009`,
		"\x7f":         `\u007f`,
		"\u009b\u202e": `\u009b\u202e`,
		"raw \x9b":     "raw \ufffd",
	} {
		if got := printable(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
