package staging

import (
	"strings"
	"time"

	"millrace/conf"
	"millrace/internal/fsys"
	"millrace/sink/bucket"
	"millrace/sink/catalog"
	"millrace/sink/format"
	"millrace/sink/store"
)

// LongestWait is the roll interval when every time rule is off, since a quiet bucket's file would never appear.
const LongestWait = time.Hour

// NamePart declares a short part of a file's name.
func NamePart(o *conf.Options, key, fallback, meaning string) string {
	value := o.String(key, fallback, meaning)
	if strings.ContainsAny(value, "/:") || len(value) > 20 {
		o.Errorf(key, "is part of a file's name, so it can have no / or :, and at most 20 bytes")
	}
	return value
}

// ConfigureLimits declares the keys that bound a sink's use of the local disk, under a prefix such as "hdfs.".
func (c *Config) ConfigureLimits(o *conf.Options, prefix string) {
	c.keyPrefix = prefix
	c.MaxStagedBytes = o.Size(prefix+"maxStagedBytes", "10GiB", "The flow waits while this much is staged. 0 is no limit.")
	c.Floor = fsys.Floor(o.Size(prefix+"minFreeBytes", "0", "The flow waits while the state directory's disk has less than this free. 0 is 5% of the disk, up to 512 MiB."))
}

// Config is a file sink's settings.
type Config struct {
	Endpoint, Root string // such as "hdfs://namenode:8020" and "/logs"
	Store          store.Settings
	Router         *bucket.Router
	Format         format.Format
	UseWriteTime   bool

	Suffix, InUsePrefix, InUseSuffix string
	// Stem, if set, returns a name up to its Suffix, in place of "PREFIX.NUMBER-RANDOM". It must include random.
	Stem func(number int64, random string) string

	Roll         Roll
	MaxOpenFiles int
	Uploads      int // of one parcel's files at once
	Lateness     time.Duration
	// Layout, if set, has the sink keep the root's books: its watermark, receipts and markers.
	Layout *catalog.Layout

	MaxStagedBytes int64
	Floor          fsys.Floor
	keyPrefix      string // of those two, for messages
}

// Roll says when a file is sealed. Zero turns a rule off.
type Roll struct {
	Interval, Idle time.Duration
	BodyBytes      int64
	Events         int64
	StoredBytes    int64
}
