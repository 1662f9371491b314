package main

import (
	"bytes"
	"fmt"
	"strings"

	"millrace/testbed/rig"
)

// interception is an interceptor that runs before event_time. Its headers are written out so that they can be checked.
type interception struct {
	name, keys string
	header     string              // part of what each event's headers must show
	change     func([]byte) []byte // what becomes of a line; nil drops it
}

var interceptions = []interception{
	{name: "none"},
	{name: "timestamp", keys: "type = timestamp; headerName = seen", header: "seen=1"},
	{name: "host", keys: "type = host", header: "host="},
	{name: "static", keys: "type = static; key = dc; value = east", header: "dc=east"},
	{name: "uuid", keys: "type = uuid", header: "id="},
	{name: "remove_header", keys: "type = remove_header; matching = f.*"},
	{name: "regex_filter", keys: `type = regex_filter; regex = "page_id":"(home|mine)"; excludeEvents = true`, change: without(`"page_id":"home"`, `"page_id":"mine"`)},
	{name: "regex_filter-no-prefix", keys: `type = regex_filter; regex = .*(iPhone|HUAWEI).*; excludeEvents = true`, change: without("iPhone", "HUAWEI")},
	{name: "regex_filter-lookbehind", keys: `type = regex_filter; regex = (?<!last_)page_id":"home"; excludeEvents = true`, change: without(`"page_id":"home"`)},
	{name: "regex_extractor", keys: `type = regex_extractor; regex = "mid":"(\\w+)"; serializers = s; serializers.s.name = device`, header: "device=mid_"},
	{name: "regex_extractor-no-prefix", keys: `type = regex_extractor; regex = ([a-z]+)_\\d+"; serializers = s; serializers.s.name = kind`, header: "kind=mid"},
	{name: "search_replace", keys: `type = search_replace; searchPattern = Android (\\d+)[.]0; replaceString = A$1`, change: func(line []byte) []byte {
		return bytes.ReplaceAll(line, []byte("Android 13.0"), []byte("A13"))
	}},
}

func init() {
	for _, c := range interceptions {
		rows = append(rows, row{name: "interceptor/" + c.name, against: "interceptor/none", run: func(t *trial) usage { return c.measure(t, byMillrace) }})
	}
}

func (c interception) measure(t *trial, run engine) usage {
	t.read(quarterShape())
	config := []string{rig.MainJob, "a1.sinks.k1.serializer = header_and_text", "a1.sources.r1.fileHeader = true"}
	if c.keys != "" {
		config = append(config, "a1.sources.r1.interceptors = clean it when"+strings.ReplaceAll("; "+c.keys, "; ", "\na1.sources.r1.interceptors.it."))
	}
	want := t.expected(c.change)
	used := run(t, job{config: config, want: want})
	t.verifyBodies(want, func(line []byte) []byte {
		headers, body, _ := bytes.Cut(line, []byte("} "))
		if !bytes.Contains(headers, []byte(c.header)) || bytes.Contains(headers, []byte("file=")) == (c.name == "remove_header") {
			must(fmt.Errorf("wrong headers: %s", headers))
		}
		return body
	})
	return used
}

func without(parts ...string) func([]byte) []byte {
	return func(line []byte) []byte {
		for _, part := range parts {
			if bytes.Contains(line, []byte(part)) {
				return nil
			}
		}
		return line
	}
}
