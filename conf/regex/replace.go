package regex

// Replacer replaces every match of a pattern, like Java's Matcher.replaceAll. It is safe for concurrent use.
type Replacer struct {
	search *Regexp
	parts  []part
}

// part is some text and then a group, unless that is -1.
type part struct {
	text  string
	group int
}

// Replacer prepares a replacement in which $1 and ${name} are groups, and a backslash quotes the next character.
func (r *Regexp) Replacer(replacement string) (*Replacer, error) {
	var parts []part
	s, text := scanner{rest: replacement}, ""
	for s.rest != "" {
		var group int
		switch {
		case s.skip("${"):
			group = s.groupNamed(r.names, s.until("}"))
		case !s.skip("$"):
			s.skip(`\`)
			text += string(s.next())
			continue
		case s.leading(decimal, 1) == "":
			s.fail(`a $ must be followed by a group; for the character itself write \$`)
		default:
			if group = s.groupNumber(r.Groups()); group > r.Groups() {
				s.fail("the pattern has no group %d", group)
			}
		}
		parts, text = append(parts, part{text, group}), ""
	}
	if s.err != nil {
		return nil, s.err
	}
	return &Replacer{r, append(parts, part{text, -1})}, nil
}

// Append adds to out the text with its matches replaced. If there is no match it
// adds nothing. Its only error is ErrLimit.
func (r *Replacer) Append(out, text []byte) (_ []byte, matched bool, err error) {
	from := 0
	err = r.search.each(text, func(s Spans) {
		out = append(out, text[from:s[0]]...)
		for _, p := range r.parts {
			if out = append(out, p.text...); p.group >= 0 {
				out = append(out, s.Group(text, p.group)...)
			}
		}
		from, matched = s[1], true
	})
	if matched {
		out = append(out, text[from:]...)
	}
	return out, matched, err
}
