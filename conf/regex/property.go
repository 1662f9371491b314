package regex

import (
	"strings"
	"sync"
	"unicode"
)

// posix holds the ranges of \p{Alpha} and its like, which are ASCII unless (?U) is on.
var posix = map[string]string{
	"Lower": "az", "Upper": "AZ", "Alpha": "AZaz", "Digit": "09", "Alnum": "09AZaz", "XDigit": "09AFaf",
	"Punct": "!/:@[`{~", "Graph": "!~", "Print": " ~", "Blank": "\t\t  ", "Space": "\t\r  ",
	"Cntrl": "\x00\x1f\x7f\x7f", "ASCII": "\x00\x7f", "Word": "09AZ__az",
}

// Go has no table of Unicode's blocks; these are the ones that logs call for.
var blocks = map[string]string{
	"basiclatin": "\x00\x7f", "latin1supplement": "\u0080\u00ff", "greek": "\u0370\u03ff", "cyrillic": "\u0400\u04ff",
	"hebrew": "\u0590\u05ff", "arabic": "\u0600\u06ff", "thai": "\u0e00\u0e7f", "generalpunctuation": "\u2000\u206f",
	"cjksymbolsandpunctuation": "\u3000\u303f", "hiragana": "\u3040\u309f", "katakana": "\u30a0\u30ff",
	"cjkunifiedideographs": "\u4e00\u9fff", "hangulsyllables": "\uac00\ud7af", "halfwidthandfullwidthforms": "\uff00\uffef",
}

// binaryProperties are those of \p{IsAlphabetic}, and also the POSIX classes under (?U), by their plain names.
var binaryProperties = sync.OnceValue(func() map[string]set {
	lower, upper := tables(unicode.Ll, unicode.Other_Lowercase), tables(unicode.Lu, unicode.Other_Uppercase)
	alphabetic, digit := tables(unicode.L, unicode.Nl, unicode.Other_Alphabetic), tables(unicode.Nd)
	space, control, punctuation := tables(unicode.White_Space), tables(unicode.Cc), tables(unicode.P)
	graph := union(space, control, tables(unicode.Cs, unicode.Cn)).not()
	hex, blank := tables(unicode.Nd, unicode.Hex_Digit), union(tables(unicode.Zs), setOf("\t"))
	return map[string]set{
		"lower": lower, "lowercase": lower, "upper": upper, "uppercase": upper, "titlecase": tables(unicode.Lt),
		"alpha": alphabetic, "alphabetic": alphabetic, "letter": tables(unicode.L), "ideographic": tables(unicode.Ideographic),
		"digit": digit, "alnum": union(alphabetic, digit), "letterordigit": tables(unicode.L, unicode.Nd),
		"xdigit": hex, "hexdigit": hex, "punct": punctuation, "punctuation": punctuation,
		"space": space, "whitespace": space, "blank": blank, "cntrl": control, "control": control,
		"graph": graph, "print": union(graph, tables(unicode.Zs)), "ascii": ranges(posix["ASCII"]),
		"word": union(alphabetic, tables(unicode.M, unicode.Nd, unicode.Pc, unicode.Join_Control)),
	}
})

var separators = strings.NewReplacer("_", "", " ", "", "-", "")

func plain(name string) string { return strings.ToLower(separators.Replace(name)) }

// property returns the class that \p{name} stands for, or nil.
func property(name string, wide bool) set {
	if key, value, found := strings.Cut(name, "="); found {
		prefixes := map[string]string{"sc": "Is", "script": "Is", "gc": "Is", "generalcategory": "Is", "blk": "In", "block": "In"}
		name = prefixes[plain(key)] + value
	}
	rest, is := strings.CutPrefix(name, "Is")
	switch {
	case posix[name] != "" && wide:
		return binaryProperties()[plain(name)]
	case posix[name] != "":
		return ranges(posix[name])
	case unicode.Categories[rest] != nil:
		return tables(unicode.Categories[rest])
	case strings.HasPrefix(name, "In"):
		return ranges(blocks[plain(name[2:])])
	case name == "javaWhitespace":
		return union(tables(unicode.Z), ranges("\t\r\x1c\x1f")).and(setOf("\u00a0\u2007\u202f").not())
	case strings.HasPrefix(name, "java"):
		return binaryProperties()[plain(name[4:])]
	case !is:
		return nil
	}
	for script, table := range unicode.Scripts {
		if plain(script) == plain(rest) {
			return tables(table)
		}
	}
	return binaryProperties()[plain(rest)]
}
