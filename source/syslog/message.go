package syslog

import "bytes"

// message is the fields of one message. The body is all after the host.
type message struct {
	priority, version, stamp, host, body []byte
}

// cutPriority takes "<13>" off the front. The priority is nil if there is none.
func cutPriority(text []byte) (priority, rest []byte) {
	for _, shape := range [...]string{"<9>", "<99>", "<999>"} {
		if hasShape(text, shape) {
			return text[1 : len(shape)-1], text[len(shape):]
		}
	}
	return nil, text
}

// hasShape reports whether text begins like shape, in which 9 is a digit, and A and a are letters of that case.
func hasShape(text []byte, shape string) bool {
	if len(text) < len(shape) {
		return false
	}
	for i, c := range text[:len(shape)] {
		switch {
		case '0' <= c && c <= '9':
			c = '9'
		case 'A' <= c && c <= 'Z':
			c = 'A'
		case 'a' <= c && c <= 'z':
			c = 'a'
		}
		if c != shape[i] {
			return false
		}
	}
	return true
}

// parse finds the fields after the priority. It reports whether they are all there.
func (m *message) parse(rest []byte) (ok bool) {
	if hasShape(rest, "9 ") {
		m.version, rest = rest[:1], rest[1:]
	}
	rest = bytes.TrimPrefix(rest, []byte(" "))
	size := stampSize(rest)
	if size <= 0 {
		return false
	}
	m.stamp = rest[:size]
	m.host, m.body, ok = bytes.Cut(rest[size+1:], []byte(" "))
	return ok && len(m.host) > 0
}

// stampSize returns the length of the time that text begins with, if a blank follows it.
func stampSize(text []byte) int {
	if hasShape(text, "9999-99-99A99:99:99") || hasShape(text, "- ") {
		return bytes.IndexByte(text, ' ')
	}
	for _, shape := range [...]string{"Aaa 99 99:99:99 ", "Aaa  9 99:99:99 ", "Aaa 9 99:99:99 ", "Aaa  99 99:99:99 "} {
		if hasShape(text, shape) {
			return len(shape) - 1
		}
	}
	return 0
}

func isNil(field []byte) bool { return string(field) == "-" }

// isHostName tells a host from the tag of a message that names none, such as "sshd[7]:".
func isHostName(field []byte) bool {
	for i, c := range field {
		word := '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_'
		if !word && (i == 0 || c != '.' && c != '@' && c != '-') {
			return false
		}
	}
	return true
}
