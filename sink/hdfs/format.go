package hdfs

import (
	"errors"
	"strings"

	"millrace/conf"
	"millrace/sink/format"
)

func configureFormat(o *conf.Options) format.Format {
	fileType := o.Choice("hdfs.fileType", "Plain or compressed text. Flume's default, SequenceFile, is not written, so the key must be set.",
		"SequenceFile", "DataStream", "CompressedStream")
	compressed := conf.Typed(o, conf.Option{Key: "hdfs.codeC", Type: "gzip", Meaning: "The codec of a CompressedStream."}, func(name string) (bool, error) {
		if name = strings.ToLower(name[strings.LastIndexByte(name, '.')+1:]); strings.TrimSuffix(name, "codec") != "gzip" {
			return false, errors.New("expected gzip")
		}
		return true, nil
	})
	o.Choice("serializer", "How an event is written: its body alone.", "text")
	f := format.Text(o.Bool("serializer.appendNewline", true, "Ends each event with a newline."))
	o.Ignored("It applies to SequenceFile only.", "hdfs.writeFormat")

	switch {
	case fileType == "SequenceFile":
		o.Errorf("hdfs.fileType", "SequenceFile, Flume's default, is not supported; set DataStream for text or CompressedStream for gzip")
	case fileType == "DataStream" && o.IsSet("hdfs.codeC"):
		o.Errorf("hdfs.codeC", "DataStream is not compressed; set hdfs.fileType = CompressedStream, or remove this key")
	case fileType == "CompressedStream" && !o.IsSet("hdfs.codeC"):
		o.Errorf("hdfs.codeC", "missing; CompressedStream needs a codec, such as gzip")
	case compressed:
		f = format.Gzip(f)
	}
	return f
}
