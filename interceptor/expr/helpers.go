package expr

import (
	"bytes"
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"net/url"
	"strconv"
	"strings"
	"time"

	"millrace/conf/regex"
	"millrace/internal/javatime"
)

// helper is a function that we add to the language. Its first argument is taken
// as text, and nil gives nil. The others are constants, so mistakes show at start.
type helper struct {
	constants []string // their names
	optional  int      // how many of the last may be left out
	prepare   func(constants []string) (function, error)
}

type function func(text []byte) (any, error)

func (l language) helpers() map[string]helper {
	return map[string]helper{
		"matches":      {[]string{"regex"}, 0, matches},
		"regexFind":    {[]string{"regex"}, 0, regexFind},
		"regexReplace": {[]string{"regex", "replacement"}, 0, regexReplace},
		"mask":         {[]string{"keepFirst", "keepLast"}, 0, mask},
		"parseTime":    {[]string{"pattern"}, 1, l.parseTime},
		"urlParam":     {[]string{"name"}, 0, urlParam},
		"urlDecode":    plain(func(text []byte) (any, error) { return url.QueryUnescape(string(text)) }),
		"string":       plain(func(text []byte) (any, error) { return string(text), nil }),
		"crc32":        plain(func(text []byte) (any, error) { return int(crc32.ChecksumIEEE(text)), nil }),
		"md5":          plain(digest(md5.New)),
		"sha256":       plain(digest(sha256.New)),
		"hmac":         {prepare: l.hmac},
	}
}

func plain(f function) helper {
	return helper{prepare: func([]string) (function, error) { return f, nil }}
}

func digest(start func() hash.Hash) function {
	return func(text []byte) (any, error) {
		h := start()
		h.Write(text)
		return hex.EncodeToString(h.Sum(nil)), nil
	}
}

func (l language) hmac([]string) (function, error) {
	if l.hashKey == "" {
		return nil, errors.New("there is no key; add hashKey = ${env:NAME} to this interceptor")
	}
	return digest(func() hash.Hash { return hmac.New(sha256.New, []byte(l.hashKey)) }), nil
}

// matches stands in for the operator, so that all patterns in a configuration are Java's.
func matches(constants []string) (function, error) {
	pattern, err := regex.Compile(constants[0])
	return func(text []byte) (any, error) { return pattern.Test(text) }, err
}

func regexFind(constants []string) (function, error) {
	pattern, err := regex.Compile(constants[0])
	return func(text []byte) (any, error) {
		found, err := pattern.Find(text)
		if found == nil {
			return nil, err
		}
		return string(found.Group(text, min(1, pattern.Groups()))), nil
	}, err
}

func regexReplace(constants []string) (function, error) {
	pattern, err := regex.Compile(constants[0])
	if err != nil {
		return nil, err
	}
	replacer, err := pattern.Replacer(constants[1])
	return func(text []byte) (any, error) {
		replaced, matched, err := replacer.Append(nil, text)
		if !matched {
			replaced = text
		}
		return string(replaced), err
	}, err
}

func mask(constants []string) (function, error) {
	first, errFirst := strconv.ParseUint(constants[0], 10, 16)
	last, errLast := strconv.ParseUint(constants[1], 10, 16)
	if errFirst != nil || errLast != nil {
		return nil, errors.New("expected how many characters to keep at each end, as in mask(json.phone, 3, 4)")
	}
	return func(text []byte) (any, error) {
		runes := bytes.Runes(text)
		from, to := int(first), len(runes)-int(last)
		if from >= to { // keeping the ends would show all of it
			from, to = 0, len(runes)
		}
		return string(runes[:from]) + strings.Repeat("*", to-from) + string(runes[to:]), nil
	}, nil
}

func (l language) parseTime(constants []string) (_ function, err error) {
	pattern, form := javatime.ISO, "RFC 3339"
	if constants[0] != "" {
		form = constants[0]
		pattern, err = javatime.Compile(form)
	}
	return func(text []byte) (any, error) {
		ms, ok := pattern.Parse(bytes.TrimSpace(text), l.zone, time.Now())
		if !ok {
			return nil, fmt.Errorf("parseTime: %.60q is not a time in the form %s", text, form)
		}
		return int(ms), nil
	}, err
}

// urlParam takes a URL, a bare query, or a log line with a URL in it.
func urlParam(constants []string) (function, error) {
	return func(text []byte) (any, error) {
		query := string(text)
		if _, after, found := strings.Cut(query, "?"); found {
			query = after
		}
		if end := strings.IndexAny(query, "# \t\""); end >= 0 {
			query = query[:end]
		}
		for pair := range strings.SplitSeq(query, "&") {
			name, value, _ := strings.Cut(pair, "=")
			if name, err := url.QueryUnescape(name); err == nil && name == constants[0] {
				return url.QueryUnescape(value)
			}
		}
		return nil, nil
	}, nil
}
