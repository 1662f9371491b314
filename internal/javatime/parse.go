package javatime

import (
	"time"
)

// reading is the state of one parse.
type reading struct {
	rest []byte

	year, month, day, hour, minute, second, milli int
	offset                                        int // seconds east
	hasYear, hasOffset, twelveHour, pm            bool
}

// Parse reads all of text, and returns milliseconds since 1970. zone applies if
// the text has no offset. A missing year is the latest that is at most a month after now.
func (p *Pattern) Parse(text []byte, zone *time.Location, now time.Time) (ms int64, ok bool) {
	r := reading{rest: text}
	if !r.follow(p.steps) || len(r.rest) > 0 {
		return 0, false
	}
	if r.twelveHour && r.pm {
		r.hour += 12
	}
	if r.hasOffset {
		zone = time.UTC
	}
	if !r.hasYear {
		limit := now.AddDate(0, 1, 0)
		if r.year = limit.Year(); r.month*32+r.day > int(limit.Month())*32+limit.Day() {
			r.year--
		}
	}
	if r.day == 0 || r.day > 28 && r.day > time.Date(r.year, time.Month(r.month+1), 0, 0, 0, 0, 0, time.UTC).Day() {
		return 0, false
	}
	// A leap second stays in its own day.
	t := time.Date(r.year, time.Month(r.month), r.day, r.hour, r.minute, min(r.second, 59), 0, zone)
	return (t.Unix()-int64(r.offset))*1000 + int64(r.milli), r.month > 0
}

func (r *reading) follow(steps []step) bool {
	for i := range steps {
		switch s := &steps[i]; {
		case s.letter != 0:
			if !r.field(s) {
				return false
			}
		case s.optional != nil:
			if before := *r; !r.follow(s.optional) {
				*r = before
			}
		case !r.skip(s.text):
			return false
		}
	}
	return true
}

func (r *reading) field(s *step) (ok bool) {
	switch s.letter {
	case 'y', 'u':
		r.hasYear = true
		before := len(r.rest)
		if r.year, ok = r.number(s, 0, 9999); before-len(r.rest) == 2 && s.count <= 2 {
			r.year += 2000
		}
	case 'M', 'L':
		if s.count < 3 {
			r.month, ok = r.number(s, 1, 12)
		} else {
			r.month, ok = r.name(12, func(i int) string { return time.Month(i).String() })
		}
	case 'd':
		r.skip(" ") // syslog pads the day with a space
		r.day, ok = r.number(s, 1, 31)
	case 'H':
		r.hour, ok = r.number(s, 0, 23)
	case 'k':
		r.hour, ok = r.number(s, 1, 24)
		r.hour %= 24
	case 'h', 'K':
		r.hour, ok = r.number(s, 0, 12)
		r.hour, r.twelveHour = r.hour%12, true
	case 'm':
		r.minute, ok = r.number(s, 0, 59)
	case 's':
		r.second, ok = r.number(s, 0, 60)
	case 'S':
		digits := r.digits(s, 18)
		for i := range 3 {
			if r.milli *= 10; i < len(digits) {
				r.milli += int(digits[i] - '0')
			}
		}
		ok = len(digits) > 0
	case 'a':
		r.pm = r.skip("PM")
		ok = r.pm || r.skip("AM")
	case 'E':
		_, ok = r.name(7, func(i int) string { return time.Weekday(i % 7).String() })
	default:
		r.hasOffset, ok = true, r.zoneOffset()
	}
	return ok
}

// skip consumes word, in any case, if it comes next.
func (r *reading) skip(word string) bool {
	if len(r.rest) < len(word) {
		return false
	}
	for i := range len(word) {
		if a, b := r.rest[i], word[i]; a != b && (a^b != 'a'-'A' || (a|b)-'a' >= 26) { // ASCII letters in either case
			return false
		}
	}
	r.rest = r.rest[len(word):]
	return true
}

// name reads one of count English names, whole or in three letters.
func (r *reading) name(count int, name func(int) string) (int, bool) {
	for i := 1; i <= count; i++ {
		if word := name(i); r.skip(word) || r.skip(word[:3]) {
			return i, true
		}
	}
	return 0, false
}

func (r *reading) digits(s *step, most int) []byte {
	if s.fixed {
		most = s.count
	}
	n := 0
	for n < min(most, len(r.rest)) && r.rest[n]-'0' <= 9 {
		n++
	}
	digits := r.rest[:n]
	r.rest = r.rest[n:]
	return digits
}

func (r *reading) number(s *step, least, most int) (n int, ok bool) {
	width := 2
	if most > 99 {
		width = 4
	}
	digits := r.digits(s, width)
	for _, c := range digits {
		n = n*10 + int(c-'0')
	}
	return n, len(digits) > 0 && least <= n && n <= most
}

// zoneOffset reads Z, UTC, +08, +0800, +08:00 or GMT+8. Other abbreviations are ambiguous.
func (r *reading) zoneOffset() bool {
	if r.skip("Z") {
		return true
	}
	named := r.skip("GMT") || r.skip("UTC")
	west := r.skip("-")
	if !west && !r.skip("+") {
		return named
	}
	hours, ok := r.number(&step{}, 0, 18)
	minutes := 0
	if ok && (r.skip(":") || len(r.rest) > 0 && r.rest[0]-'0' <= 5) {
		minutes, ok = r.number(&step{}, 0, 59)
	}
	if r.offset = hours*3600 + minutes*60; west {
		r.offset = -r.offset
	}
	return ok
}
