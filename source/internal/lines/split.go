// Package lines cuts the bytes of a text file into events.
package lines

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"

	"millrace/conf/regex"
	"millrace/event"
)

// Rules say how a source's files are cut.
type Rules struct {
	Charset      string // of a file that has no byte order mark
	MaxLine      int
	RecordStart  *regex.Regexp // if set, a line that does not match joins the one before
	OffsetHeader bool
}

// Splitter turns a chunk of a file into events.
type Splitter struct {
	*Rules
	Width int // of a newline, in bytes
	// Unterminated is set while the last line sent had no newline. Carry it from chunk to chunk.
	Unterminated bool

	decoder     *encoding.Decoder // nil for UTF-8
	newline, cr string
	mark        int // bytes of byte order mark at the chunk's start
}

// Splitter returns the splitter for data, which lies at offset in its file.
// marked is the charset of that file's byte order mark, if the offset is past one.
func (r *Rules) Splitter(data []byte, offset int64, marked string) Splitter {
	s := Splitter{Rules: r, newline: "\n", cr: "\r"}
	if offset == 0 {
		marked, s.mark = ByteOrderMark(data)
	}
	charset := cmp.Or(marked, r.Charset)
	switch charset {
	case utf16le:
		s.newline, s.cr = "\n\x00", "\r\x00"
	case utf16be:
		s.newline, s.cr = "\x00\n", "\x00\r"
	}
	if s.Width = len(s.newline); charset != UTF8 {
		s.decoder = Encoding(charset).NewDecoder()
	}
	return s
}

// LineEnd returns the index after the first newline in data, or -1.
func (s *Splitter) LineEnd(data []byte) int {
	if s.Width == 1 {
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

// Split makes events of b.Data[from:], which lies at offset in its file, and returns how many bytes they
// used. With last, the end of the data ends a line; with flush, it ends a multi-line record.
func (s *Splitter) Split(b *event.Batch, from int, offset int64, last, flush bool) (used int) {
	data := b.Data[from:]
	var record multiline
	for at := s.mark; at < len(data); {
		start, size := at, s.LineEnd(data[at:])
		continued := s.Unterminated
		var line []byte
		if s.Unterminated = size < 0 && last; size >= 0 {
			line = data[at : at+size-s.Width]
		} else if last {
			if line, size = data[at:], len(data)-at; s.Width == 1 {
				line = bytes.TrimRight(line, "\x00") // room that the writer reserved
			}
		} else {
			s.Unterminated = continued
			break
		}
		if n := len(line) - s.Width; n >= 0 && line[n] == s.cr[0] && line[len(line)-1] == s.cr[s.Width-1] {
			line = line[:n]
		}
		at += size
		lineOffset := offset + int64(start)
		if start == s.mark {
			lineOffset = offset
		}

		switch {
		case len(line) == 0 && (continued || s.Unterminated): // the end of a line already sent, or of none
		case len(line) > s.MaxLine:
			s.finish(b, &record)
			b.Reject(b.Add(from+start, from+start+min(len(line), RejectedPrefix), lineOffset), TooLong, s.TooLongDetail(int64(size)))
		case s.RecordStart != nil:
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
func (s *Splitter) join(b *event.Batch, r *multiline, line []byte, offset int64) (finished bool) {
	b.Data = append(b.Data, '\n')
	start := len(b.Data)
	s.appendText(b, line)
	if !r.open || len(b.Data)-r.start > s.MaxLine || s.RecordStart.Match(b.Data[start:]) {
		finished = r.open
		s.finish(b, r)
		*r = multiline{open: true, start: start, offset: offset}
	}
	r.end = len(b.Data)
	return finished
}

func (s *Splitter) finish(b *event.Batch, r *multiline) {
	if r.open {
		s.add(b, r.start, r.end, r.offset)
		r.open = false
	}
}

func (s *Splitter) appendText(b *event.Batch, line []byte) {
	if s.decoder == nil {
		b.Data = append(b.Data, line...)
		return
	}
	b.Data, _, _ = transform.Append(s.decoder, b.Data, line) // decoders replace bad bytes; they do not fail
}

func (s *Splitter) add(b *event.Batch, start, end int, offset int64) {
	e := b.Add(start, end, offset)
	if s.OffsetHeader {
		var digits [20]byte
		b.SetHeader(e, "byteoffset", strconv.AppendInt(digits[:0], offset, 10))
	}
}

// TooLong is the reason for rejecting a line that is over the limit.
const TooLong = "line_too_long"

// RejectedPrefix is how much of such a line the reject store keeps.
const RejectedPrefix = 64 << 10

// TooLongDetail explains the rejection of a line of the given size.
func (r *Rules) TooLongDetail(size int64) string {
	return fmt.Sprintf("the line has %d bytes and maxLineBytes is %d; at most its first %d are kept here", size, r.MaxLine, RejectedPrefix)
}
