// Package kafka is the source that reads Kafka topics as one of a consumer group.
package kafka

import (
	"regexp"

	"millrace/conf"
	"millrace/internal/kafka"
	"millrace/internal/kafka/consume"
	"millrace/source"
)

func init() {
	source.Types.Register(source.Spec{
		Type:    "kafka",
		Aliases: []string{"org.apache.flume.source.kafka.KafkaSource"},
		Summary: "Reads topics as one of a group of collectors. Into a file sink it is exactly once, even if a collector is lost with its disk.",
		New:     configure,
	})
}

func configure(o *conf.Options) source.Source {
	c := consume.Config{Brokers: kafka.Brokers(o), Describe: true, Topics: o.List("kafka.topics", "The topics, separated by commas.")}
	if old := o.List("topic", "The old name of kafka.topics."); len(c.Topics) == 0 {
		c.Topics = old
	}
	c.Regex = conf.Typed(o, conf.Option{Key: "kafka.topics.regex", Type: "regex", Meaning: "Instead, every topic whose whole name matches. No lookaround."},
		func(text string) (*regexp.Regexp, error) { return regexp.Compile("^(?:" + text + ")$") })
	if o.IsSet("kafka.topics.regex") {
		c.Topics = nil
	} else if len(c.Topics) == 0 {
		o.Errorf("kafka.topics", "missing; name the topics to read, or set kafka.topics.regex")
	}
	c.Avro = o.Bool("useFlumeEventFormat", false, "Each value is an event in Flume's Avro form, as a Kafka channel writes by default.")
	setTopic := o.Bool("setTopicHeader", true, "Adds a header with the topic. The headers `timestamp`, `partition`, `offset` and `key` are always set.")
	if name := o.String("topicHeader", "topic", "That header's name."); setTopic {
		c.TopicHeader = name
	}
	c.Headers = o.Map("header", "The record header that header NAME is copied from.")
	c.Watermarks = o.Bool("watermarks", true, "With hdfs.successMarker, waits for the log hosts that post watermarks.")
	c.ExactlyOnce, c.TransactionPrefix = kafka.ExactlyOnce(o), kafka.TransactionPrefix(o)
	o.Ignored("Batches are sized in bytes, and passed on as they come.", "batchSize", "batchDurationMillis", "backoffSleepIncrement", "maxBackoffSleep")
	kafka.OnlyConsumer(o)
	return consume.New(o, c)
}
