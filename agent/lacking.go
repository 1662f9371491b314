package agent

import (
	"fmt"
	"strings"

	"millrace/conf"
)

// lacking is Flume's components that millrace does not have. A type is known by
// its alias, or by a word in the name of one of Flume's own classes.
var lacking = []struct{ kind, word, instead string }{
	{kindSource, "legacy", "send to an avro or http source"},
	{kindSource, "thrift", "use type = avro, and in the sender an avro sink or Flume's Avro client"},
	{kindSource, "scribe", "send to an http, syslogtcp or avro source, or read Scribe's files with TAILDIR"},
	{kindSource, "jms", "bridge the queue to Kafka and use type = kafka, or keep one Flume agent whose avro sink sends to an avro source here"},
	{kindSource, "twitter", "have a script fetch the posts, and read its output with type = exec or http"},
	{kindSource, "stress", "use type = seq"},
	{kindChannel, "jdbc", "let Flume drain it, then use type = file"},
	{kindChannel, "pseudotxnmemory", "use type = memory"},
	{kindSink, "thrift", "use type = avro, and an avro source in the receiver"},
	{kindSink, "hive", "use type = hdfs with a path such as .../dt=%Y-%m-%d, under an external table"},
	{kindSink, "dataset", "use type = hdfs with serializer = avro_event, under an external table"},
	{kindSink, "hbase", throughKafka},
	{kindSink, "kudu", throughKafka},
	{kindSink, "solr", throughKafka},
	{kindSink, "elasticsearch", "use type = http with the index's _doc endpoint, or type = kafka and a connector"},
	{kindSink, "irc", "use type = http with a chat webhook"},
	{kindInterceptor, "morphline", "use regex_extractor, search_replace or expr, or type = wasm for code of your own"},
}

const throughKafka = "use type = kafka and a connector, or type = avro to one Flume agent that keeps this sink"

// The same class name means seconds in one shop and milliseconds in the next, so nothing is guessed from it.
const insteadOfAnInterceptor = `millrace cannot run a Java class. Put in its place the lines for what the class does:
  to drop lines that are not JSON:
    @type = etl
  to take the time from the event:
    @type = event_time
    @field = ts
  to copy a field to a header:
    @type = json_headers
    @headers.tableName = table
  to filter, route or edit by any other rule (docs/interceptors.md has recipes):
    @type = expr
    @keep = json.level != "debug"`

// unknownType says what to write instead of a type that is not linked in.
func unknownType(kind, name string, known []string, o *conf.Options) string {
	lower, types := strings.ToLower(name), strings.Join(known, ", ")
	isClass := strings.Contains(name, ".")
	for _, l := range lacking {
		if l.kind == kind && strings.Contains(lower, l.word) && (!isClass || strings.HasPrefix(lower, "org.apache.")) {
			return fmt.Sprintf("millrace has no %s %s; %s", l.word, kind, l.instead)
		}
	}
	switch nearest := conf.Nearest(name, known); {
	case nearest != "":
		return "did you mean " + nearest + "?"
	case !isClass:
		return fmt.Sprintf("there is no such %s; the types are %s", kind, types)
	case kind == kindInterceptor:
		return strings.ReplaceAll(insteadOfAnInterceptor, "@", o.FullKey(""))
	}
	return fmt.Sprintf("millrace cannot run a Java class; use one of %s, or leave this %s in a Flume agent and join the two with an avro sink and source", types, kind)
}
