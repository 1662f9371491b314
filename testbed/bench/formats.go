package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"

	"millrace/testbed/formats"
	"millrace/testbed/rig"
	"millrace/testbed/workload"
)

const formatBase = "format/text"

// These take a tenth of the lines, because bzip2 and xz are slow.
func init() {
	for _, f := range formats.All {
		rows = append(rows, row{name: "format/" + f.Name, against: formatBase, run: inFormat(f)})
	}
	rows = append(rows, row{name: "format/file_roll", against: formatBase, run: toFileRoll})
}

func inFormat(f formats.Format) func(*trial) usage {
	return func(t *trial) usage {
		t.read(tenthShape())
		config, body := []string{rig.MainJob, f.Keys("k1")}, whole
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
	t.read(tenthShape())
	used := t.once(rig.MainJob, "a1.sinks.k1.type = file_roll", "a1.sinks.k1.sink.directory = "+filepath.Join(t.out, oneFolder))
	t.verifyBodies(workload.Days{oneFolder: t.in.days.Total()}, whole)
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
