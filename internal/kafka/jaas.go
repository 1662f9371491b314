package kafka

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"millrace/conf"
)

// loginModule is one entry of a JAAS configuration: CLASS required NAME=VALUE ...;
//
// No error about it quotes its text. With one quotation mark out of place, any part may be a password.
type loginModule struct {
	class   string
	options map[string]string
}

// jaasToken matches blanks or a comment, or else captures a quoted string, a mark or a word.
var jaasToken = regexp.MustCompile(`^(?:\s+|//.*|/\*(?s:.*?)\*/|("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[=;{}]|[^\s=;{}"']+))`)

func jaasTokens(text string) (tokens []string, err error) {
	for text != "" {
		m := jaasToken.FindStringSubmatch(text)
		if m == nil || strings.HasPrefix(m[1], "/*") {
			return nil, errors.New("a quotation mark or a comment is not closed")
		}
		if text = text[len(m[0]):]; m[1] != "" {
			tokens = append(tokens, m[1])
		}
	}
	return tokens, nil
}

// parseJAAS reads the value of sasl.jaas.config.
func parseJAAS(text string) (*loginModule, error) {
	tokens, err := jaasTokens(text)
	if err != nil {
		return nil, err
	}
	return parseLoginModule(tokens)
}

// loadJAAS reads the KafkaClient entry of a JAAS file.
func loadJAAS(path string) (*loginModule, error) {
	if path == "" {
		return nil, errors.New("missing; add this key, or name a JAAS file that has a KafkaClient { } entry with -Djava.security.auth.login.config")
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("missing, and the JAAS file cannot be read: %w", err)
	}
	tokens, err := jaasTokens(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for i := range tokens {
		if rest := tokens[i:]; len(rest) > 2 && unquote(rest[0]) == "KafkaClient" && rest[1] == "{" && slices.Contains(rest, "}") {
			return parseLoginModule(rest[2:slices.Index(rest, "}")])
		}
	}
	return nil, fmt.Errorf("missing, and %s has no KafkaClient { } entry; add one of the two", path)
}

func parseLoginModule(tokens []string) (*loginModule, error) {
	if len(tokens) < 2 || !isWord(tokens[0]) {
		return nil, errors.New(`expected the form CLASS required NAME="VALUE" ...;`)
	}
	if _, err := conf.OneOf(tokens[1], "required", "requisite", "sufficient", "optional"); err != nil {
		return nil, fmt.Errorf("after the login module's class: %w", err)
	}
	module := &loginModule{tokens[0], map[string]string{}}
	tokens = tokens[2:]
	for n := 1; len(tokens) > 0 && tokens[0] != ";"; n, tokens = n+1, tokens[3:] {
		if len(tokens) < 3 || isMark(tokens[0]) || tokens[1] != "=" || isMark(tokens[2]) {
			return nil, fmt.Errorf(`option %d is not of the form NAME="VALUE"`, n)
		}
		module.options[unquote(tokens[0])] = unquote(tokens[2])
	}
	switch {
	case len(tokens) == 0:
		return nil, errors.New("the semicolon at the end is missing")
	case len(tokens) > 1:
		return nil, errors.New("text follows the semicolon; give one login module only")
	}
	return module, nil
}

func isMark(token string) bool   { return strings.Contains("=;{}", token) }
func isQuoted(token string) bool { return token[0] == '"' || token[0] == '\'' }
func isWord(token string) bool   { return !isMark(token) && !isQuoted(token) }

var jaasEscape = regexp.MustCompile(`\\(?:[0-3][0-7]{2}|[0-7]{1,2}|.)`)

// unquote follows Java's StreamTokenizer.
func unquote(token string) string {
	if !isQuoted(token) {
		return token
	}
	return jaasEscape.ReplaceAllStringFunc(token[1:len(token)-1], func(escape string) string {
		if code, err := strconv.ParseUint(escape[1:], 8, 8); err == nil {
			return string(rune(code))
		}
		if i := strings.Index("abfnrtv", escape[1:]); i >= 0 {
			return "\a\b\f\n\r\t\v"[i : i+1]
		}
		return escape[1:]
	})
}
