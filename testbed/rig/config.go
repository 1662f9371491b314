package rig

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// MainJob is the usual configuration: JSON lines in @IN@ to day folders in @OUT@.
const MainJob = `
a1.sources = r1
a1.channels = c1
a1.sinks = k1
a1.sources.r1.type = TAILDIR
a1.sources.r1.filegroups = f1
a1.sources.r1.filegroups.f1 = @IN@/app.*
a1.sources.r1.interceptors = clean when
a1.sources.r1.interceptors.clean.type = etl
a1.sources.r1.interceptors.when.type = event_time
a1.sources.r1.channels = c1
a1.channels.c1.type = memory
a1.sinks.k1.type = hdfs
a1.sinks.k1.channel = c1
a1.sinks.k1.hdfs.path = @OUT@/%Y-%m-%d
a1.sinks.k1.hdfs.timeZone = Asia/Shanghai
a1.sinks.k1.hdfs.fileType = DataStream
`

// Gzip, after MainJob, compresses the output.
const Gzip = "a1.sinks.k1.hdfs.fileType = CompressedStream\na1.sinks.k1.hdfs.codeC = gzip\n"

// Parquet, after MainJob, writes the default columns.
const Parquet = "a1.sinks.k1.hdfs.fileType = Parquet\n"

// WithoutLogs is MainJob without its file group, for a source of another type.
var WithoutLogs = regexp.MustCompile(`.*filegroups.*\n`).ReplaceAllString(MainJob, "")

// Keys returns lines of configuration with a component's prefix, such as "sinks.k1", before each.
func Keys(component string, keys ...string) (lines string) {
	for _, key := range keys {
		lines += "a1." + component + "." + key + "\n"
	}
	return lines
}

// Shipped returns one of the examples in conf/, with @IN@ and @OUT@ for its places, and any further pairs replaced.
func Shipped(name string, pairs ...string) string {
	text, err := os.ReadFile(filepath.Join(checkout(), "conf", name))
	if err != nil {
		panic(err)
	}
	return strings.NewReplacer(append(pairs, "/var/log/shop", "@IN@",
		"hdfs://namenode:8020/origin_data/shop/log", "@OUT@", "hdfs://namenode:8020/origin_data/shop/db", "@OUT@")...).Replace(string(text))
}

// ShippedForKafka is Shipped with a broker, and a topic that names the group too.
func ShippedForKafka(name, broker, topic string) string {
	return Shipped(name, "kafka1:9092,kafka2:9092", broker, "topic_log", topic, "group.id = flume", "group.id = "+topic)
}
