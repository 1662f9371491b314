package spooldir

import (
	"bytes"
	"cmp"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"

	"millrace/conf"
	"millrace/event"
	"millrace/source/internal/lines"
)

type lineReader struct {
	lines.Rules
	onError string
	splitAt int               // in characters; zero is never
	encoder *encoding.Encoder // nil for UTF-8
}

func declareLines(o *conf.Options) deserializer {
	r := &lineReader{Rules: lines.Rules{Charset: lines.InputCharset(o)}}
	r.onError = o.Choice("decodeErrorPolicy", "For bytes that are not of that charset. `PASS` leaves them in UTF-8 and replaces them otherwise, and `FAIL` rejects their line.", "PASS", "FAIL", "REPLACE", "IGNORE")
	r.MaxLine = lines.Limit(o, "maxLineBytes", "16MiB", "A longer line is rejected.")
	r.splitAt = int(cmp.Or(
		o.Count("deserializer.maxLineLength", 0, "Splits a longer line into events of this many characters, as Flume does at 2048. 0 is never."),
		o.Count("bufferMaxLineLength", 0, "Its old name.")))
	if output := lines.Charset(o, "deserializer.outputCharset", "The charset of the events."); output != lines.UTF8 {
		r.encoder = encoding.ReplaceUnsupported(lines.Encoding(output).NewEncoder())
	}
	return r.read
}

// read takes ever larger chunks until one holds a whole line.
func (r *lineReader) read(f *file, b *event.Batch) (next int64, err error) {
	head, err := f.bytes(0, 3)
	if err != nil {
		return 0, err
	}
	marked, _ := lines.ByteOrderMark(head)
	largest := int64(max(chunkSize, r.MaxLine+8)) // with a byte order mark and a line end
	for want := int64(chunkSize); ; want = min(4*want, largest) {
		b.Reset()
		data := b.Extend(int(min(want, f.size-f.Offset)))
		if err := f.fill(data, f.Offset); err != nil {
			return 0, err
		}
		atEnd := f.Offset+int64(len(data)) == f.size
		s := r.Splitter(data, f.Offset, marked)
		s.Unterminated = f.Unterminated
		used := s.Split(b, 0, f.Offset, atEnd && f.finished, false)
		switch {
		case atEnd && f.finished:
			used = len(data)
		case used > 0 || atEnd:
		case want == largest:
			end, found, err := f.search(f.Offset, s.LineEnd)
			if err != nil || !found && !f.finished {
				return f.Offset, err
			}
			f.Unterminated = !found
			return f.passOver(b, f.Offset, end, lines.TooLong, r.TooLongDetail(end-f.Offset))
		default:
			continue
		}
		f.Unterminated, f.Keep = s.Unterminated, f.Keep || len(b.Rejects) > 0
		if r.onError != "PASS" || r.splitAt > 0 || r.encoder != nil {
			r.rewrite(b, cmp.Or(marked, r.Charset) != lines.UTF8)
		}
		return f.Offset + int64(used), nil
	}
}

var replacement = []byte(string(utf8.RuneError))

// rewrite applies the options that look into a line. A decoder has left the replacement character for each bad byte.
func (r *lineReader) rewrite(b *event.Batch, decoded bool) {
	b.Compact()
	whole := slices.Clone(b.Events)
	b.Events = b.Events[:0]
	for _, e := range whole {
		text := b.Body(&e)
		switch bad := !utf8.Valid(text) || decoded && bytes.Contains(text, replacement); {
		case bad && r.onError == "FAIL":
			b.Reject(&e, "undecodable", "the line has bytes that are not of inputCharset")
			continue
		case bad && r.onError == "REPLACE":
			text = bytes.Map(func(c rune) rune { return c }, text)
		case bad && r.onError == "IGNORE" && decoded:
			text = bytes.ReplaceAll(text, replacement, nil)
		case bad && r.onError == "IGNORE":
			text = bytes.ToValidUTF8(text, nil)
		case r.encoder == nil && r.firstPiece(text) == len(text):
			b.Events = append(b.Events, e)
			continue
		}
		for more := true; more; more = len(text) > 0 {
			size := r.firstPiece(text)
			start := len(b.Data)
			if r.encoder == nil {
				b.Data = append(b.Data, text[:size]...)
			} else {
				b.Data, _, _ = transform.Append(r.encoder, b.Data, text[:size]) // it replaces what it lacks, and does not fail
			}
			b.Add(start, len(b.Data), e.Offset)
			text = text[size:]
		}
	}
}

// firstPiece returns how many bytes of text go into one event.
func (r *lineReader) firstPiece(text []byte) (size int) {
	if r.splitAt == 0 || len(text) <= r.splitAt {
		return len(text)
	}
	for range r.splitAt {
		_, n := utf8.DecodeRune(text[size:])
		size += n
	}
	return size
}
