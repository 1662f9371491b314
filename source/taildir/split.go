package taildir

import (
	"bytes"
	"cmp"
	"strconv"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/transform"

	"millrace/event"
)

const (
	utf8    = "utf-8"
	utf16le = "utf-16le"
	utf16be = "utf-16be"
)

func byteOrderMark(data []byte) (charset string, size int) {
	for _, m := range [...][2]string{{"\xEF\xBB\xBF", utf8}, {"\xFF\xFE", utf16le}, {"\xFE\xFF", utf16be}} {
		if bytes.HasPrefix(data, []byte(m[0])) {
			return m[1], len(m[0])
		}
	}
	return "", 0
}

// splitter turns a chunk of a file into events.
type splitter struct {
	*settings
	decoder      *encoding.Decoder // nil for UTF-8
	newline, cr  string
	width        int // of either
	mark         int // bytes of byte order mark at the chunk's start
	unterminated bool
}

// splitterFor returns the splitter for data, which begins at c's offset.
func (t *tailer) splitterFor(c *cursor, data []byte) splitter {
	s := splitter{settings: &t.settings, newline: "\n", cr: "\r", unterminated: c.Unterminated}
	charset := c.Charset
	if c.Offset == 0 {
		charset, s.mark = byteOrderMark(data)
	}
	switch charset = cmp.Or(charset, t.charset); charset {
	case utf16le:
		s.newline, s.cr = "\n\x00", "\r\x00"
	case utf16be:
		s.newline, s.cr = "\x00\n", "\x00\r"
	}
	if s.width = len(s.newline); charset != utf8 {
		known, _ := htmlindex.Get(charset) // it came from there
		s.decoder = known.NewDecoder()
	}
	return s
}

// lineEnd returns the index after the first newline in data, or -1.
func (s *splitter) lineEnd(data []byte) int {
	if s.width == 1 {
		if i := bytes.IndexByte(data, '\n'); i >= 0 {
			return i + 1
		}
		return -1
	}
	for i := 0; i+2 <= len(data); i += 2 {
		if string(data[i:i+2]) == s.newline {
			return i + 2
		}
	}
	return -1
}

// split makes events of b.Data[from:], which lies at offset in its file, and returns how many bytes they
// used. With last, the end of the data ends a line; with flush, it ends a multi-line record.
func (s *splitter) split(b *event.Batch, from int, offset int64, last, flush bool) (used int) {
	data := b.Data[from:]
	var record multiline
	for at := s.mark; at < len(data); {
		start, size := at, s.lineEnd(data[at:])
		continued := s.unterminated
		var line []byte
		if s.unterminated = size < 0 && last; size >= 0 {
			line = data[at : at+size-s.width]
		} else if last {
			if line, size = data[at:], len(data)-at; s.width == 1 {
				line = bytes.TrimRight(line, "\x00") // room that the writer reserved
			}
		} else {
			s.unterminated = continued
			break
		}
		if n := len(line) - s.width; n >= 0 && line[n] == s.cr[0] && line[len(line)-1] == s.cr[s.width-1] {
			line = line[:n]
		}
		at += size
		lineOffset := offset + int64(start)
		if start == s.mark {
			lineOffset = offset
		}

		switch {
		case len(line) == 0 && (continued || s.unterminated): // the end of a line already sent, or of none
		case len(line) > s.maxLine:
			s.finish(b, &record)
			b.Reject(b.Add(from+start, from+start+min(len(line), rejectedPrefix), lineOffset), tooLong, tooLongDetail(int64(size), s.maxLine))
		case s.recordStart != nil:
			if s.join(b, &record, line, lineOffset) {
				used = start
			}
		case s.decoder != nil:
			begin := len(b.Data)
			s.appendText(b, line)
			s.add(b, begin, len(b.Data), lineOffset)
		default:
			s.add(b, from+start, from+start+len(line), lineOffset)
		}
		if record.through = at; !record.open {
			used = at
		}
	}
	if flush && record.open {
		s.finish(b, &record)
		used = record.through
	}
	return used
}

// multiline is a record that is being put together at the end of the batch's data.
type multiline struct {
	open       bool
	start, end int
	offset     int64
	through    int // the index in the chunk after its last line
}

// join adds a line to the record, or begins the next one. It reports whether that finished a record.
func (s *splitter) join(b *event.Batch, r *multiline, line []byte, offset int64) (finished bool) {
	b.Data = append(b.Data, '\n')
	start := len(b.Data)
	s.appendText(b, line)
	if !r.open || len(b.Data)-r.start > s.maxLine || s.recordStart.Match(b.Data[start:]) {
		finished = r.open
		s.finish(b, r)
		*r = multiline{open: true, start: start, offset: offset}
	}
	r.end = len(b.Data)
	return finished
}

func (s *splitter) finish(b *event.Batch, r *multiline) {
	if r.open {
		s.add(b, r.start, r.end, r.offset)
		r.open = false
	}
}

func (s *splitter) appendText(b *event.Batch, line []byte) {
	if s.decoder == nil {
		b.Data = append(b.Data, line...)
		return
	}
	b.Data, _, _ = transform.Append(s.decoder, b.Data, line) // decoders replace bad bytes; they do not fail
}

func (s *splitter) add(b *event.Batch, start, end int, offset int64) {
	e := b.Add(start, end, offset)
	if s.offsetHeader {
		var digits [20]byte
		b.SetHeader(e, "byteoffset", strconv.AppendInt(digits[:0], offset, 10))
	}
}
