// Package formats lists the file formats for tests and benchmarks, and reads them back
// with code that shares nothing with the writers.
package formats

import "strings"

// Format is one way to configure the hdfs sink. Flume takes the same keys.
type Format struct {
	Name string
	keys []string
}

// LineSchema is the Avro schema of the format named avro.
const LineSchema = `{"type":"record","name":"Line","namespace":"shop","fields":[{"name":"text","type":"bytes"}]}`

// All holds each file type, serializer and codec at least once.
var All = func() []Format {
	const (
		plain      = "hdfs.fileType = DataStream"
		compressed = "hdfs.fileType = CompressedStream"
		avroEvent  = "serializer = avro_event"
	)
	all := []Format{
		{"text", []string{plain}},
		{"header_and_text", []string{plain, "serializer = HEADER_AND_TEXT"}},
		{"sequence", nil},
		{"sequence-text", []string{"hdfs.writeFormat = Text"}},
		{"sequence-text-default", []string{"hdfs.writeFormat = Text", "hdfs.codeC = org.apache.hadoop.io.compress.DefaultCodec"}},
		{"avro", []string{plain, "serializer = org.apache.flume.sink.hdfs.AvroEventSerializer$Builder", "serializer.schemaURL = file://@DIR@/line.avsc"}},
		{"avro_event", []string{plain, avroEvent}},
		{"avro_event-in-gzip", []string{compressed, avroEvent, "hdfs.codeC = GzipCodec"}},
		{"text-lzop", []string{compressed, "hdfs.codeC = lzop"}},
	}
	for _, codec := range []string{"gzip", "deflate", "bzip2", "snappy", "lz4", "zstandard", "lzo"} {
		all = append(all, Format{"text-" + codec, []string{compressed, "hdfs.codeC = " + codec}}, Format{"sequence-" + codec, []string{"hdfs.codeC = " + codec}})
	}
	for _, codec := range []string{"deflate", "snappy", "bzip2", "xz", "zstandard"} {
		all = append(all, Format{"avro_event-" + codec, []string{plain, avroEvent, "serializer.compressionCodec = " + codec}})
	}
	return all
}()

// Keys returns the format's lines of configuration for a sink. They need LineSchema in @DIR@/line.avsc.
func (f Format) Keys(sink string) string {
	prefix := "\na1.sinks." + sink + "."
	return strings.Join(append([]string{prefix + "hdfs.fileType = SequenceFile"}, f.keys...), prefix) + "\n"
}
