package spooldir

import (
	"path/filepath"
	"strings"
	"time"

	"millrace/conf"
	"millrace/conf/regex"
	"millrace/source"
)

func init() {
	source.Types.Register(source.Spec{
		Type:    "spooldir",
		Aliases: []string{"org.apache.flume.source.SpoolDirectorySource"},
		Summary: "Reads the files that are put into a folder, each once, and marks them as complete.",
		New:     configure,
	})
}

type settings struct {
	dir, trackerDir string
	recursive       bool
	include, ignore *regex.Regexp
	order           string
	poll, settle    time.Duration

	suffix        string
	delete, track bool

	pathHeader, nameHeader string
	deserializer           deserializer
	trackerLag             int64 // how far Flume's position is before ours
}

const (
	lineClass = "org.apache.flume.serialization.LineDeserializer$Builder"
	avroClass = "org.apache.flume.serialization.AvroEventDeserializer$Builder"
	blobClass = "org.apache.flume.sink.solr.morphline.BlobDeserializer$Builder"
)

func configure(o *conf.Options) source.Source {
	s := &spooler{}
	s.dir, _ = filepath.Abs(o.Required("spoolDir", "The folder to read. Names that begin with a dot are passed over.")) // fails only with no working directory
	s.recursive = o.Bool("recursiveDirectorySearch", false, "Reads the folders below it too.")
	s.include = o.WholeRegexp("includePattern", "Only files whose whole name matches are read.")
	s.ignore = o.WholeRegexp("ignorePattern", "Files and folders whose whole name matches are passed over.")
	s.order = o.Choice("consumeOrder", "Which file comes first, by the time of its last change and then by name.", "oldest", "youngest", "random")
	s.poll = max(o.Duration("pollDelay", "500", time.Millisecond, "The pause between looks at the folder, at least 10 ms."), 10*time.Millisecond)
	s.settle = o.Duration("settleTime", "5s", time.Millisecond, "A file is finished once it has not been changed for this long. Its whole lines are read at once.")

	if s.suffix = o.String("fileSuffix", ".COMPLETED", "Added to the name of a file whose events are all durable."); strings.Contains(s.suffix, "/") {
		o.Errorf("fileSuffix", "is part of a file's name, so it cannot have a /")
	}
	s.delete = o.Choice("deletePolicy", "With `immediate`, such a file is deleted instead, unless part of it could not be read.", "never", "immediate") == "immediate"
	s.track = o.Choice("trackingPolicy", "With `tracker_dir`, such a file is left alone, and noted in `trackerDir`.", "rename", "tracker_dir") == "tracker_dir" && !s.delete
	s.trackerDir = filepath.Clean(o.String("trackerDir", ".flumespool", "The folder for those notes and for Flume's position, below `spoolDir` unless absolute."))
	if !filepath.IsAbs(s.trackerDir) {
		s.trackerDir = filepath.Join(s.dir, s.trackerDir)
	}

	s.pathHeader = optionalHeader(o, "fileHeader", "file", "Adds a header with the file's absolute path.")
	s.nameHeader = optionalHeader(o, "basenameHeader", "basename", "Adds a header with the file's name.")

	kind := conf.Typed(o, conf.Option{Key: "deserializer", Type: "LINE, AVRO, BLOB", Default: "LINE",
		Meaning: "What an event is: a line, a datum of an Avro file, or the whole file. Flume's class names work too."}, func(text string) (string, error) {
		return conf.OneOf(strings.NewReplacer(lineClass, "LINE", avroClass, "AVRO", blobClass, "BLOB").Replace(text), "LINE", "AVRO", "BLOB")
	})
	s.deserializer = map[string]deserializer{"LINE": declareLines(o), "AVRO": declareAvro(o), "BLOB": declareBlob(o)}[kind]
	if kind == "AVRO" {
		s.trackerLag = syncSize
	}
	o.Ignored("Reads are sized in bytes, and a full channel makes the source wait.", "batchSize", "maxBackoff", "bufferMaxLines")
	return s
}

func optionalHeader(o *conf.Options, key, name, meaning string) string {
	wanted := o.Bool(key, false, meaning)
	if name = o.String(key+"Key", name, "That header's name."); wanted {
		return name
	}
	return ""
}
