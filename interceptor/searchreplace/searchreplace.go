// Package searchreplace is the interceptor that rewrites bodies by a regular expression.
package searchreplace

import (
	"bytes"
	"context"
	"errors"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"

	"millrace/conf"
	"millrace/conf/regex"
	"millrace/event"
	"millrace/interceptor"
)

func init() {
	interceptor.Types.Register(interceptor.Spec{
		Type:    "search_replace",
		Aliases: []string{"org.apache.flume.interceptor.SearchAndReplaceInterceptor$Builder"},
		Summary: "Replaces every match in the body. All other bytes stay as they are.",
		New:     configure,
	})
}

var errCharset = errors.New("the body is not in the interceptor's charset, or the replacement cannot be written in it")

type rewriter struct {
	replacer *regex.Replacer
	charset  encoding.Encoding // nil for UTF-8
}

func configure(o *conf.Options) interceptor.Interceptor {
	pattern := conf.Typed(o, conf.Option{Key: "searchPattern", Type: "regex", Required: true, Meaning: "What to replace."}, regex.Compile)
	replacement := o.String("replaceString", "", "What to put there: `$1` and `${name}` are groups, and a backslash quotes the next character.")
	r := rewriter{charset: conf.Typed(o, conf.Option{Key: "charset", Type: "charset", Default: "UTF-8", Meaning: "The body's charset, before and after."}, findCharset)}
	if pattern != nil {
		var err error
		if r.replacer, err = pattern.Replacer(replacement); err != nil {
			o.Errorf("replaceString", "%v", err)
		}
	}
	return r
}

func findCharset(name string) (encoding.Encoding, error) {
	switch short, _ := conf.OneOf(name, "UTF8", "GB2312"); short { // Java's names that the registry lacks
	case "UTF8":
		name = "UTF-8"
	case "GB2312":
		name = "GBK"
	}
	switch charset, _ := ianaindex.IANA.Encoding(name); charset {
	case nil:
		return nil, errors.New("expected a charset such as UTF-8, GBK or ISO-8859-1")
	case unicode.UTF8:
		return nil, nil
	default:
		return charset, nil
	}
}

func (r rewriter) Intercept(_ context.Context, b *event.Batch) error {
	var out []byte
	for i := range b.Events {
		e := &b.Events[i]
		var matched bool
		var err error
		switch out, matched, err = r.rewrite(out[:0], b.Body(e)); {
		case errors.Is(err, regex.ErrLimit):
			b.Reject(e, regex.Reason, err.Error())
		case err != nil:
			b.Reject(e, "bad_charset", errCharset.Error())
		case matched:
			b.SetBody(e, out)
		}
	}
	return nil
}

func (r rewriter) rewrite(out, body []byte) (_ []byte, matched bool, err error) {
	if r.charset == nil {
		return r.replacer.Append(out, body)
	}
	text, err := r.charset.NewDecoder().Bytes(body)
	if err != nil {
		return out, false, err
	}
	if out, matched, err = r.replacer.Append(out, text); !matched || err != nil {
		return out, false, err
	}
	// Decoding hides bytes that it cannot read, which must not be lost.
	if again, err := r.charset.NewEncoder().Bytes(text); err != nil || !bytes.Equal(again, body) {
		return out, false, errCharset
	}
	out, err = r.charset.NewEncoder().Bytes(out)
	return out, true, err
}
