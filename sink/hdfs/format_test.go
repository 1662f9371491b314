package hdfs

import (
	"strings"
	"testing"
	"time"

	"millrace/conf"
	"millrace/sink/staging"
)

func TestFormatKeys(t *testing.T) {
	check := func(keys, name, suffix, problem string) {
		t.Helper()
		var c staging.Config
		file := conf.Parse("a.conf", "k."+strings.ReplaceAll(keys, "; ", "\nk."))
		configureFormat(file.Under("k"), &c, time.UTC)
		if got := file.Problems.Error(); c.Format.Name != name || c.Suffix != suffix || !strings.Contains(got, problem) || (got == "") != (problem == "") {
			t.Errorf("%s: got %s, %q and %q", keys, c.Format.Name, c.Suffix, got)
		}
	}
	const plain, compressed = "hdfs.fileType = datastream; ", "hdfs.fileType = CompressedStream; "
	check("hdfs.writeFormat = Text", "sequence", "", "")
	check("hdfs.codeC = snappy; hdfs.fileSuffix = .seq", "sequence+snappy", ".seq", "")
	check("hdfs.codeC = lzop", "sequence+lzo", ".lzo_deflate", "set this key to lzo")
	check("serializer = avro_event", "sequence", "", "has no serializer")
	check(plain+"hdfs.writeFormat = json", "text", "", "SequenceFile only")
	check(plain+"hdfs.codeC = gzip", "text", "", "not compressed")
	check(plain+"serializer = com.example.Mine$Builder", "text", "", "cannot run a Java class")
	check(plain+"serializer = AVRO_EVENT; serializer.compressionCodec = gzip", "avro_event", "", "will not be compressed")
	check(plain+"serializer.compressionCodec = snappy", "text", "", "does not use it")
	check(plain+"serializer = avro; serializer.schemaURL = event.avsc", "avro", "", "expected a URL")
	const columnar = "hdfs.fileType = parquet; "
	check(columnar+"hdfs.codeC = ZStandardCodec", "parquet", ".parquet", "")
	check(columnar+"hdfs.codeC = lzop", "", "", "choose snappy, gzip, zstd or lz4")
	check(columnar+"hdfs.parquet.columns = id integer", "parquet", ".parquet", "expected a type")
	check(columnar+"hdfs.parquet.rowGroupSize = 10", "parquet", ".parquet", "from 1MiB")
	check(columnar+"serializer = text", "parquet", ".parquet", "has no serializer")
	check(plain+"hdfs.parquet.columns = id int", "text", "", "Parquet only")
	check(compressed+"serializer = text", "text", "", "needs a codec")
	check(compressed+"hdfs.codeC = zip", "text", "", "expected one of")
	check(compressed+"hdfs.codeC = lzop; serializer = header_and_text", "header_and_text+lzop", ".lzo", "")
	check(compressed+"hdfs.codeC = gzip; hdfs.fileSuffix = .log", "text+gzip", ".log", "end the suffix in .gz")
}
