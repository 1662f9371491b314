package bed

import (
	"bytes"
	"encoding/base64"
	"os"
	"strings"

	"millrace/testbed/rig"
)

// FileRecord is one record of a file, as Hadoop's or Avro's own reader sees it.
type FileRecord struct {
	Path string
	Kind string // "text", a SequenceFile's value class and compression, or an Avro schema and codec
	Key  string // of a SequenceFile, or the headers of an Avro event
	Body string
}

// NativeHadoop returns the JVM option that loads libhadoop. Hadoop needs it for zstd, and prefers it for zlib and bzip2.
func NativeHadoop() string { return "-Djava.library.path=" + os.Getenv("TESTBED_HADOOP_NATIVE") }

// Records reads the visible files under the given URLs, in the order of their names. The options are the JVM's.
func (f Flume) Records(urls []string, options ...string) (records []FileRecord) {
	t := f.service.t
	t.Helper()
	var log bytes.Buffer
	reader := f.Java(append(append(options, "Records"), urls...)...)
	reader.Stderr = &log
	out, err := reader.Output()
	if err != nil {
		t.Fatalf("Hadoop's reader: %v\n%s", err, log.Bytes()[max(0, log.Len()-4000):])
	}
	for line := range strings.Lines(string(out)) {
		fields := strings.Split(line, "\t")
		body, err := base64.StdEncoding.DecodeString(fields[3])
		rig.Must(t, err)
		records = append(records, FileRecord{fields[0], fields[1], fields[2], string(body)})
	}
	return records
}
