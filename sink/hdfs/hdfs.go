// Package hdfs is the sink that files events by a path with escapes, in HDFS or
// any other store.
package hdfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"millrace/component"
	"millrace/conf"
	"millrace/event"
	"millrace/internal/fsys"
	"millrace/sink"
	"millrace/sink/staging"
	"millrace/sink/store"
)

func init() {
	sink.Types.Register(sink.Spec{
		Type:    "hdfs",
		Aliases: []string{"org.apache.flume.sink.hdfs.HDFSEventSink"},
		Summary: "Writes whole files to HDFS, S3 or a local folder, in buckets by each event's time and headers.",
		New:     configure,
	})
}

type fileSink struct {
	*staging.Sink
	zone *time.Location
}

func configure(o *conf.Options) sink.Sink {
	var c staging.Config
	zone := configurePath(o, &c)
	c.InUsePrefix = staging.NamePart(o, "hdfs.inUsePrefix", "", "Begins an upload's name, after the dot that always hides it.")
	c.InUseSuffix = staging.NamePart(o, "hdfs.inUseSuffix", ".tmp", "Ends an upload's name.")
	if o.Bool("hdfs.emptyInUseSuffix", false, "Gives uploads no suffix.") {
		c.InUseSuffix = ""
	}

	c.Roll = staging.Roll{
		Interval:  o.Duration("hdfs.rollInterval", "300", time.Second, "A file is published this long after its first event. With 0 and no idleTimeout, after an hour."),
		BodyBytes: o.Size("hdfs.rollSize", "128MiB", "A file is published once its bodies, uncompressed, come to this. 0 is no limit."),
		Events:    o.Count("hdfs.rollCount", 0, "A file is published once it has this many events. 0 is no limit."),
		Idle:      o.Duration("hdfs.idleTimeout", "0", time.Second, "A file is published after this long without an event. 0 is never."),
	}
	c.Roll.StoredBytes = o.Size("hdfs.targetFileSize", "0", "A file is published once it is about this large as stored. rollSize then applies only if it is set. 0 is off.")
	if c.Roll.StoredBytes > 0 && !o.IsSet("hdfs.rollSize") {
		c.Roll.BodyBytes = 0
	}
	if c.Roll.Interval == 0 && c.Roll.Idle == 0 {
		c.Roll.Interval = staging.LongestWait
	}
	c.Lateness = o.Duration("hdfs.lateness", "10m", time.Second, "How long after a bucket's end its events may still reach the input. Then its files are published. Later events still go to it, counted as late.")
	c.MaxOpenFiles = int(max(1, o.Count("hdfs.maxOpenFiles", 5000, "With more buckets than this in use, the files of the least recent are published.")))
	c.ConfigureLimits(o, "hdfs.")

	c.Uploads = int(max(1, o.Count("hdfs.parallelUploads", 8, "Behind a Kafka source, how many files are uploaded at once.")))
	c.Store = store.Settings{
		Disk:              fsys.OS{},
		CallTimeout:       cmp.Or(o.Duration("hdfs.callTimeout", "30000", time.Millisecond, "How long a call to the store may go without progress. 0 is an hour."), time.Hour),
		KerberosPrincipal: o.String("hdfs.kerberosPrincipal", "", "The principal to log in as. `_HOST` stands for this host's name."),
		KerberosKeytab:    o.String("hdfs.kerberosKeytab", "", "The keytab that holds the principal's keys."),
		ProxyUser:         o.String("hdfs.proxyUser", "", "The user on whose behalf files are written."),
		Keys:              store.ConfigureKeys(o, c.Endpoint),
	}
	configureFormat(o, &c, zone)
	if c.Endpoint != "" {
		if err := withStore(c, func(store.Store) error { return nil }); err != nil {
			o.Errorf("hdfs.path", "%v", err)
		}
	}
	o.Ignored("Files are staged locally, uploaded whole, and retried until they arrive.",
		"hdfs.batchSize", "hdfs.closeTries", "hdfs.retryInterval", "hdfs.minBlockReplicas",
		"hdfs.threadsPoolSize", "hdfs.rollTimerPoolSize", "hdfs.useRawLocalFileSystem")
	return fileSink{staging.New(c), zone}
}

func withStore(c staging.Config, use func(store.Store) error) error {
	opened, err := store.Open(c.Endpoint, c.Store)
	if err != nil {
		return err
	}
	return errors.Join(use(opened), opened.Close())
}

func (s fileSink) Open(env component.Env) error {
	env.Log.Info("files appear "+s.rollRules(), "root", s.Endpoint+s.Root, "timeZone", s.zoneName())
	return s.Sink.Open(env)
}

// BucketsByTime lets `millrace check` warn of a path that goes by the wrong clock.
func (s fileSink) BucketsByTime() (dated, byWriteTime bool) { return s.Router.Dated(), s.UseWriteTime }

// Places implements component.Locator.
func (s fileSink) Places() []string { return []string{s.Endpoint + s.Root} }

// Destination implements sink.Previewer.
func (s fileSink) Destination(b *event.Batch, e *event.Event) string {
	ms := e.Time
	if s.UseWriteTime {
		ms = time.Now().UnixMilli()
	}
	return s.Endpoint + path.Join(s.Root, s.Router.Route(b, e, ms).Key) + ".*" + s.Suffix
}

// Location returns the sink's root, for the commands that look at published data.
func (s fileSink) Location() store.Location {
	return store.Location{Endpoint: s.Endpoint, Path: s.Root, Settings: s.Store}
}

// Probe implements component.Prober.
func (s fileSink) Probe(ctx context.Context) ([]string, error) {
	var b event.Batch
	now := s.Router.Route(&b, b.Append(nil, 0), time.Now().UnixMilli())
	findings := []string{
		"time zone " + s.zoneName(),
		fmt.Sprintf("an event of this moment lands in %s%s.*%s", s.Endpoint, path.Join(s.Root, now.Key), s.Suffix),
		"files appear " + s.rollRules(),
	}
	dir := path.Join(s.Root, now.Dir)
	if err := withStore(s.Config, func(st store.Store) error { return st.Probe(ctx, dir) }); err != nil {
		return findings, err
	}
	return append(findings, "can write there"), nil
}

func (s fileSink) zoneName() string {
	name := s.zone.String()
	if s.zone == time.Local {
		name = "of the host"
	}
	return name + time.Now().In(s.zone).Format(" (now UTC-07:00)")
}

func (s fileSink) rollRules() string {
	var rules []string
	if s.Roll.Interval > 0 {
		rules = append(rules, fmt.Sprintf("%v after their first event", s.Roll.Interval))
	}
	if s.Roll.Idle > 0 {
		rules = append(rules, fmt.Sprintf("%v after their last event", s.Roll.Idle))
	}
	if s.Roll.BodyBytes > 0 {
		rules = append(rules, "at "+humanize.IBytes(uint64(s.Roll.BodyBytes)))
	}
	if s.Roll.StoredBytes > 0 {
		rules = append(rules, "at "+humanize.IBytes(uint64(s.Roll.StoredBytes))+" as stored")
	}
	if s.Roll.Events > 0 {
		rules = append(rules, fmt.Sprintf("at %d events", s.Roll.Events))
	}
	return strings.Join(rules, ", ") + ", or when the agent stops"
}
