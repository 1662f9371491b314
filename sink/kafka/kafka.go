// Package kafka is the sink that writes to Kafka topics.
package kafka

import (
	"cmp"

	"millrace/conf"
	"millrace/internal/kafka"
	"millrace/internal/kafka/produce"
	"millrace/sink"
)

func init() {
	sink.Types.Register(sink.Spec{
		Type:    "kafka",
		Aliases: []string{"org.apache.flume.sink.kafka.KafkaSink"},
		Summary: "Writes each event as a record, exactly once by transactions. The `key` header is the record's key.",
		New:     configure,
	})
}

func configure(o *conf.Options) sink.Sink {
	c := produce.Config{Brokers: kafka.Brokers(o), Topic: o.String("kafka.topic", "default-flume-topic", "The topic. Takes escapes such as `%{tableName}`.")}
	if old := o.String("topic", "", "The old name of kafka.topic."); !o.IsSet("kafka.topic") {
		c.Topic = cmp.Or(old, c.Topic)
	}
	override := o.Bool("allowTopicOverride", true, "A header may name another topic, but never the one that a Kafka source read the event from.")
	if name := o.String("topicHeader", "topic", "That header's name."); override {
		c.TopicHeader = name
	}
	c.Avro = o.Bool("useFlumeEventFormat", false, "Writes the event with its headers in Flume's Avro form, instead of its body.")
	c.TimestampHeader = o.String("timestampHeader", "", "A header with the record's time in milliseconds. Unset, it is the time of sending.")
	c.Headers = o.Map("header", "The record header that header NAME is copied to.")
	c.Watermarks = o.Bool("watermarks", false, "Tells collectors how far this host has come, so that it holds a day open while it is behind.")
	c.ExactlyOnce, c.TransactionPrefix = kafka.ExactlyOnce(o), kafka.TransactionPrefix(o)
	o.Ignored("A transaction covers one checkpoint, whatever its size.", "flumeBatchSize", "batchSize")
	kafka.OnlyProducer(o)
	return produce.New(o, c)
}
