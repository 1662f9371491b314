package intake

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"millrace/conf"
	"millrace/event"
	"millrace/source/internal/lines"
)

// LineLimit is the size of the longest line, and the option that says so.
type LineLimit struct {
	Bytes int
	Key   string
}

// Line is one line of a stream, without its LF. If it has a Reason, it is to be rejected.
type Line struct {
	Text           []byte
	Reason, Detail string
}

// Reject adds l to b as a rejected event.
func (l Line) Reject(b *event.Batch) {
	b.Reject(b.Append(l.Text, 0), l.Reason, l.Detail)
}

// TooLong returns text as a line that is over the limit.
func (limit LineLimit) TooLong(text []byte) Line {
	return Line{text[:min(len(text), lines.RejectedPrefix)], lines.TooLong,
		fmt.Sprintf("the line is longer than %s allows; at most its first %d bytes are kept here", limit.Key, lines.RejectedPrefix)}
}

// Chunk is the lines that one read brought.
type Chunk struct {
	data   []byte
	limit  LineLimit
	broken bool // the stream failed before its one line had ended
}

// Lines yields the chunk's lines.
func (c Chunk) Lines() iter.Seq[Line] {
	return func(yield func(Line) bool) {
		for text := range bytes.Lines(c.data) {
			line := Line{Text: bytes.TrimSuffix(text, []byte("\n"))}
			if len(line.Text) > c.limit.Bytes {
				line = c.limit.TooLong(line.Text)
			} else if c.broken {
				line.Reason, line.Detail = "unfinished_line", "the stream broke off before the line ended"
			}
			if !yield(line) {
				return
			}
		}
	}
}

// ReadLines passes r's lines to use as they come, in bounded memory. The end of r ends a line.
func ReadLines(r io.Reader, limit LineLimit, use func(Chunk) error) error {
	const largestRead = 256 << 10
	buffer, skipping := make([]byte, 0, 4<<10), false
	for {
		held := len(buffer)
		n, readErr := r.Read(buffer[held:min(cap(buffer), held+largestRead)])
		buffer = buffer[:held+n]
		rest, wasFull := buffer, len(buffer) == cap(buffer)
		if skipping { // the rest of a line that is rejected already; nothing is held
			var ended bool
			_, rest, ended = bytes.Cut(rest, []byte("\n"))
			skipping = !ended
		}
		if i := bytes.LastIndexByte(rest[held:], '\n'); i >= 0 {
			if err := use(Chunk{data: rest[:held+i+1], limit: limit}); err != nil {
				return err
			}
			rest = rest[held+i+1:]
		}
		if len(rest) > max(limit.Bytes, lines.RejectedPrefix) || readErr != nil && len(rest) > 0 {
			if err := use(Chunk{rest, limit, !errors.Is(readErr, io.EOF)}); err != nil {
				return err
			}
			rest, skipping = nil, true
		}
		if errors.Is(readErr, io.EOF) {
			return nil
		} else if readErr != nil {
			return readErr
		}
		if wasFull && (cap(buffer) < largestRead || len(rest) == cap(buffer)) {
			buffer = make([]byte, 0, min(2*cap(buffer), max(limit.Bytes+1, largestRead)))
		}
		if len(rest) != len(buffer) {
			buffer = append(buffer[:0], rest...)
		}
	}
}

// IgnoreCharset declares a charset option that Flume uses both to decode and to encode.
func IgnoreCharset(o *conf.Options, key string) {
	o.Ignored("Bytes pass unchanged, which is right for every charset that extends ASCII.", key)
	if name := strings.ToUpper(o.Values()[key]); strings.Contains(name, "UTF-16") || strings.Contains(name, "UTF-32") {
		o.Errorf(key, "lines of %s cannot be told apart here; have UTF-8 sent, and remove this key", name)
	}
}
