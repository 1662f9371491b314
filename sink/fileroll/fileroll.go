// Package fileroll is the sink that writes all events to one local folder, a file for each interval.
package fileroll

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"millrace/conf"
	"millrace/event"
	"millrace/internal/fsys"
	"millrace/sink"
	"millrace/sink/bucket"
	"millrace/sink/format"
	"millrace/sink/staging"
	"millrace/sink/store"
)

func init() {
	sink.Types.Register(sink.Spec{
		Type:    "file_roll",
		Aliases: []string{"org.apache.flume.sink.RollingFileSink"},
		Summary: "Writes whole files to one local folder. For buckets or compression, use `hdfs` with a `file://` path.",
		New:     configure,
	})
}

type folderSink struct {
	*staging.Sink
	prefix string
}

func configure(o *conf.Options) sink.Sink {
	c := staging.Config{
		Endpoint:    "file://",
		Store:       store.Settings{Disk: fsys.OS{}},
		Router:      bucket.NewRouter(bucket.Template{}, bucket.Template{}, time.UTC, bucket.Rounding{}),
		InUseSuffix: ".tmp",
		// One for each Avro schema in use.
		MaxOpenFiles: 100,
	}
	c.Root = conf.Typed(o, conf.Option{Key: "sink.directory", Type: "path", Required: true, Meaning: "The folder, which is made if need be. It takes no escapes."}, filepath.Abs)
	if strings.Contains(c.Root, "%") {
		o.Warnf("sink.directory", "escapes are plain text here; for a folder per day use the hdfs sink with a file:// path")
	}
	c.Roll.Interval = cmp.Or(o.Duration("sink.rollInterval", "30", time.Second, "A file is published this long after its first event. With 0, after an hour."), staging.LongestWait)
	c.Format = format.ConfigureSerializer(o, "sink.serializer", format.Home{Endpoint: c.Endpoint, Settings: c.Store})
	prefix := configureNames(o, &c)
	c.ConfigureLimits(o, "sink.")
	o.Ignored("Events are written in batches of a size that suits their bytes.", "sink.batchSize")
	return folderSink{staging.New(c), prefix}
}

func configureNames(o *conf.Options, c *staging.Config) (prefix string) {
	byClock := conf.Typed(o, conf.Option{Key: "sink.pathManager", Type: "default, rolltime", Default: "default",
		Meaning: "Whether a name has the time of its first event in milliseconds, or as `yyyyMMddHHmmss` in the host's zone."}, func(text string) (bool, error) {
		choice, err := conf.OneOf(strings.TrimSuffix(strings.TrimPrefix(text, "org.apache.flume.formatter.output."), "PathManager$Builder"), "default", "rolltime")
		return choice == "rolltime", err
	})
	prefix = o.String("sink.pathManager.prefix", "", "Begins a file's name.")
	if strings.Contains(prefix, "/") || len(prefix) > 150 {
		o.Errorf("sink.pathManager.prefix", "is part of a file's name, so it can have no /, and at most 150 bytes")
	}
	if extension := staging.NamePart(o, "sink.pathManager.extension", "", "Ends a file's name, after a dot."); extension != "" {
		c.Suffix = "." + extension
	}
	c.Stem = func(number int64, random string) string {
		if byClock { // the milliseconds keep the files of one second in order
			return fmt.Sprintf("%s%s-%03d%s", prefix, time.UnixMilli(number).Format("20060102150405"), number%1000, random)
		}
		return fmt.Sprintf("%s%d-%s", prefix, number, random)
	}
	return prefix
}

// Places implements component.Locator.
func (s folderSink) Places() []string { return []string{s.Endpoint + s.Root} }

// Destination implements sink.Previewer.
func (s folderSink) Destination(*event.Batch, *event.Event) string {
	return s.Endpoint + filepath.Join(s.Root, s.prefix+"*"+s.Suffix)
}

// Probe implements component.Prober.
func (s folderSink) Probe(ctx context.Context) ([]string, error) {
	folder, err := store.Open(s.Endpoint, s.Store)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(folder.Probe(ctx, s.Root), folder.Close()); err != nil {
		return nil, err
	}
	return []string{"can write to " + s.Root}, nil
}
