package lines

import (
	"bytes"
	"errors"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"millrace/conf"
)

// UTF8 is the charset whose bytes pass unchanged.
const UTF8 = "utf-8"

const (
	utf16le     = "utf-16le"
	utf16be     = "utf-16be"
	largestLine = 128 << 20
)

// InputCharset declares the option inputCharset.
func InputCharset(o *conf.Options) string {
	return Charset(o, "inputCharset", "Decoded to UTF-8, such as GBK or UTF-16. UTF-8 passes every byte unchanged. A byte order mark overrides it.")
}

// Charset declares an option that names a charset, and returns the usual form of that name.
func Charset(o *conf.Options, key, meaning string) string {
	return conf.Typed(o, conf.Option{Key: key, Type: "charset", Default: UTF8, Meaning: meaning}, parseCharset)
}

// Limit declares an option for the size of the longest line.
func Limit(o *conf.Options, key, fallback, meaning string) int {
	limit := o.Size(key, fallback, meaning+" At most 128MiB.")
	if limit < 1 || limit > largestLine {
		o.Errorf(key, "must be from 1 byte to 128MiB")
	}
	return int(limit)
}

func parseCharset(text string) (string, error) {
	known, err := htmlindex.Get(text)
	if err != nil {
		return "", errors.New("expected a charset such as UTF-8, GBK, GB18030, Shift_JIS, ISO-8859-1 or UTF-16LE")
	}
	name, err := htmlindex.Name(known)
	if name == "replacement" {
		return "", errors.New("this charset cannot be decoded; convert the files first")
	}
	return name, err
}

// Encoding returns the encoding that Charset or ByteOrderMark has named.
func Encoding(charset string) encoding.Encoding {
	known, _ := htmlindex.Get(charset) // it came from there
	return known
}

// ByteOrderMark returns the charset and size of the mark that data begins with, if it has one.
func ByteOrderMark(data []byte) (charset string, size int) {
	for _, m := range [...][2]string{{"\xEF\xBB\xBF", UTF8}, {"\xFF\xFE", utf16le}, {"\xFE\xFF", utf16be}} {
		if bytes.HasPrefix(data, []byte(m[0])) {
			return m[1], len(m[0])
		}
	}
	return "", 0
}
