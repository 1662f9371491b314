package hdfs

import (
	"cmp"
	"strings"
	"time"

	"millrace/conf"
	"millrace/sink/format"
	"millrace/sink/format/parquet"
	"millrace/sink/staging"
)

// configureFormat reads the keys that say what is in a file and how its name ends.
func configureFormat(o *conf.Options, c *staging.Config, zone *time.Location) {
	fileType := o.Choice("hdfs.fileType", "Hadoop's container, what the serializer writes, that compressed, or columns.",
		"SequenceFile", "DataStream", "CompressedStream", "Parquet")
	codec := conf.Typed(o, conf.Option{Key: "hdfs.codeC", Type: format.CodecNames(),
		Meaning: "The codec of a CompressedStream or a SequenceFile; for Parquet snappy (the default), gzip, zstd or lz4. Hadoop's class names work too."}, format.FindCodec)
	c.Format = format.ConfigureSerializer(o, "serializer", format.Home{Endpoint: c.Endpoint, Settings: c.Store})
	if fileType == "SequenceFile" {
		c.Format = configureSequenceFile(o, codec)
	} else {
		o.Ignored("It applies to SequenceFile only.", "hdfs.writeFormat")
	}
	columnar := parquet.Configure(o, fileType == "Parquet", codec, zone)

	switch {
	case fileType == "Parquet":
		c.Format = columnar
	case fileType == "DataStream" && o.IsSet("hdfs.codeC"):
		o.Errorf("hdfs.codeC", "DataStream is not compressed; set hdfs.fileType = CompressedStream, or remove this key")
	case fileType == "CompressedStream" && !o.IsSet("hdfs.codeC"):
		o.Errorf("hdfs.codeC", "missing; CompressedStream needs a codec, such as gzip")
	case fileType == "CompressedStream" && codec != nil:
		c.Format = format.Compressed(c.Format, codec)
	}

	c.Suffix = cmp.Or(staging.NamePart(o, "hdfs.fileSuffix", "", "Ends a file's name, in place of the codec's extension."), c.Format.Extension)
	if fileType == "CompressedStream" && !strings.HasSuffix(c.Suffix, c.Format.Extension) {
		o.Warnf("hdfs.fileSuffix", "Hadoop picks the codec by a file's ending, so it will not decompress these files; end the suffix in %s", c.Format.Extension)
	}
}

func configureSequenceFile(o *conf.Options, codec *format.Codec) format.Format {
	text := o.Choice("hdfs.writeFormat", "The values of a SequenceFile: BytesWritable or Text.", "Writable", "Text") == "Text"
	o.Unused("A SequenceFile has no serializer; for that set hdfs.fileType = DataStream.",
		"serializer", "serializer.appendNewline")
	if codec != nil && !codec.CanCompressBlocks() {
		o.Warnf("hdfs.codeC", "%s is a format for whole files, so this SequenceFile uses lzo, its codec for blocks; set this key to lzo", codec.Name)
		codec, _ = format.FindCodec("lzo")
	}
	return format.SequenceFile(text, codec)
}
