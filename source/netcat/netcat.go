// Package netcat has the sources that take lines of text from TCP and from UDP.
package netcat

import (
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"millrace/conf"
	"millrace/event"
	"millrace/source"
	"millrace/source/internal/intake"
	"millrace/source/internal/lines"
)

func init() {
	source.Types.Register(source.Spec{
		Type:    "netcat",
		Aliases: []string{"org.apache.flume.source.NetcatSource"},
		Summary: "Listens on a TCP port. Each line is an event, and is answered with OK once it is durable.",
		New:     configure,
	})
}

type server struct {
	*intake.Server
	charset  string
	maxChars int
	limit    intake.LineLimit
}

func configure(o *conf.Options) source.Source {
	s := &server{Server: intake.NewServer(o, "1h", o.Required("bind", intake.HostMeaning), intake.Port(o))}
	s.Handle, s.Farewell = s.handle, "FAILED: too many connections\n"
	s.Answers = o.Bool("ack-every-event", true, "Answers each line with `OK` or `FAILED: reason`.")
	s.charset = lines.Charset(o, "encoding", "Decoded to UTF-8, which itself passes unchanged.")
	const key, most = "max-line-length", 32 << 20
	if s.maxChars = int(min(most, o.Count(key, 512, "In characters, with the newline. A longer line is rejected."))); s.maxChars == 0 {
		o.Errorf(key, "must be 1 or more")
	}
	s.limit = intake.LineLimit{Bytes: s.maxChars * utf8.UTFMax, Key: key}
	return s
}

func (s *server) handle(c *intake.Conn) error {
	var in io.Reader = c
	if s.charset != lines.UTF8 {
		in = lines.Encoding(s.charset).NewDecoder().Reader(c)
	}
	var answers []byte
	var unheard error
	return intake.ReadLines(in, s.limit, func(chunk intake.Chunk) error {
		fill := func(b *event.Batch) { answers = s.add(b, chunk, answers[:0]) }
		if !s.Answers {
			return s.Put(fill)
		}
		err := s.Deliver(0, func(b *event.Batch) error { fill(b); return nil })
		if errors.Is(err, intake.ErrStopping) {
			answers = fmt.Appendf(answers[:0], "FAILED: %v\n", err)
		}
		if unheard == nil { // a sender that does not listen may still have lines on their way
			_, unheard = c.Write(answers)
		}
		return err
	})
}

// add adds the chunk's lines to b, and appends the answer to each.
func (s *server) add(b *event.Batch, chunk intake.Chunk, answers []byte) []byte {
	for line := range chunk.Lines() {
		if line.Reason == "" && len(line.Text) >= s.maxChars && utf8.RuneCount(line.Text) >= s.maxChars {
			line = s.limit.TooLong(line.Text)
		}
		switch line.Reason {
		case "":
			b.Append(line.Text, 0)
			answers = append(answers, "OK\n"...)
			continue
		case lines.TooLong:
			answers = fmt.Appendf(answers, "FAILED: Event exceeds the maximum length (%d chars, including newline)\n", s.maxChars)
		default:
			answers = fmt.Appendf(answers, "FAILED: %s\n", line.Detail)
		}
		line.Reject(b)
	}
	return answers
}
