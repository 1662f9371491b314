package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"millrace/testbed/formats"
	"millrace/testbed/rig"
	"millrace/testbed/workload"
)

const (
	formatBase = "format/text"
	showHeader = "a1.sinks.k1.serializer = header_and_text"
)

func init() {
	for _, f := range formats.All {
		rows = append(rows, row{name: "format/" + f.Name, against: formatBase, run: inFormat(f)})
	}
	rows = append(rows, row{name: "format/file_roll", against: formatBase, run: toFileRoll})

	// Each runs before event_time, and its headers are written out so that they can be checked.
	const base = "interceptor/none"
	for _, c := range []struct {
		name, keys string
		header     string              // part of what each event's headers must show
		change     func([]byte) []byte // what becomes of a line; nil drops it
	}{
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
	} {
		rows = append(rows, row{name: "interceptor/" + c.name, against: base, run: func(t *trial) usage {
			t.read(mainShape())
			config := []string{rig.MainJob, showHeader, "a1.sources.r1.fileHeader = true"}
			if c.keys != "" {
				config = append(config, "a1.sources.r1.interceptors = clean it when"+strings.ReplaceAll("; "+c.keys, "; ", "\na1.sources.r1.interceptors.it."))
			}
			used := t.once(config...)
			t.verifyBodies(t.expected(c.change), func(line []byte) []byte {
				headers, body, _ := bytes.Cut(line, []byte("} "))
				if !bytes.Contains(headers, []byte(c.header)) || bytes.Contains(headers, []byte("file=")) == (c.name == "remove_header") {
					must(fmt.Errorf("wrong headers: %s", headers))
				}
				return body
			})
			return used
		}})
	}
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

func inFormat(f formats.Format) func(*trial) usage {
	return func(t *trial) usage {
		t.read(mainShape())
		config, body := []string{rig.MainJob, f.Keys("k1")}, func(record []byte) []byte { return record }
		want := t.in.days
		switch f.Name {
		case "header_and_text":
			body = func(line []byte) []byte { return line[bytes.IndexByte(line, ' ')+1:] }
		case "avro": // its bodies are not JSON, so it is not quite the main job
			want = t.asAvro()
			config = append(config, "a1.sources.r1.interceptors =", "a1.sources.r1.filegroups.f1 = @DIR@/avro.log", "a1.sinks.k1.hdfs.path = @OUT@/"+oneFolder)
		}
		used := t.once(config...)
		t.verifyBodies(want, body)
		used.note = fmt.Sprintf("%d MB out", t.stored()/1e6)
		return used
	}
}

const oneFolder = "all"

func toFileRoll(t *trial) usage {
	t.read(mainShape())
	used := t.once(rig.MainJob, "a1.sinks.k1.type = file_roll", "a1.sinks.k1.sink.directory = "+filepath.Join(t.out, oneFolder))
	t.verifyBodies(workload.Days{oneFolder: t.in.days.Total()}, func(line []byte) []byte { return line })
	return used
}

// asAvro writes the input's lines to avro.log as values of formats.LineSchema, and returns their digest.
func (t *trial) asAvro() workload.Days {
	t.write("line.avsc", formats.LineSchema)
	var log []byte
	var digest workload.Digest
	must(workload.EachLine(t.in.dir, func(_ string, line []byte) {
		if value := append(binary.AppendVarint(nil, int64(len(line))), line...); !bytes.Contains(value, []byte("\n")) {
			log = append(append(log, value...), '\n')
			digest.Add(value)
		}
	}))
	must(os.WriteFile(filepath.Join(t.dir, "avro.log"), log, 0o644))
	return workload.Days{oneFolder: digest}
}

// expected returns the digests of the input's valid lines after a change, which may be nil.
func (t *trial) expected(change func([]byte) []byte) workload.Days {
	if change == nil {
		return t.in.days
	}
	days := workload.Days{}
	must(workload.EachLine(t.in.dir, func(_ string, line []byte) {
		if line = change(line); gjson.ValidBytes(line) {
			days.Add(time.UnixMilli(gjson.GetBytes(line, "ts").Int()).In(workload.Zone).Format(time.DateOnly), line)
		}
	}))
	return days
}

// verifyBodies is verify for files of any format. body takes the event's body from a record.
func (t *trial) verifyBodies(want workload.Days, body func(record []byte) []byte) {
	files, err := filepath.Glob(filepath.Join(t.out, "*", "*"))
	must(err)
	got := workload.Days{}
	for _, file := range files {
		data, err := os.ReadFile(file)
		must(err)
		records, err := formats.Bodies(file, data)
		must(err)
		for _, record := range records {
			got.Add(filepath.Base(filepath.Dir(file)), body(record))
		}
	}
	if !maps.Equal(got, want) {
		must(fmt.Errorf("wrong output:\n got %v\nwant %v", got, want))
	}
}
