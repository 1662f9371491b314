// Package kafka is the channel that is a Kafka topic. It needs no sink on a log
// host, and no source on a collector.
package kafka

import (
	"cmp"
	"sync/atomic"

	"millrace/channel"
	"millrace/conf"
	"millrace/internal/kafka"
	"millrace/internal/kafka/consume"
	"millrace/internal/kafka/produce"
)

func init() {
	channel.Types.Register(channel.Spec{
		Type:    "kafka",
		Aliases: []string{"org.apache.flume.channel.kafka.KafkaChannel"},
		Summary: "A Kafka topic. Its sources write as the Kafka sink does and its sinks read as the Kafka source does; either may be left out.",
		New:     configure,
	})
}

func configure(o *conf.Options) channel.Channel {
	brokers, topic := kafka.Brokers(o), o.String("kafka.topic", "flume-channel", "The topic.")
	if old := o.String("topic", "", "The old name of kafka.topic."); !o.IsSet("kafka.topic") {
		topic = cmp.Or(old, topic)
	}
	avro := o.Bool("parseAsFlumeEvent", true, "Each value is an event with its headers in Flume's Avro form. If false, it is the body alone.")
	watermarks := o.Bool("watermarks", false, "Its sources tell collectors how far this host has come, so that it holds a day open while it is behind.")
	exactlyOnce, prefix := kafka.ExactlyOnce(o), kafka.TransactionPrefix(o)
	o.Ignored("Kafka holds the events, and they are passed on as they come.", "kafka.pollTimeout", "pollTimeout", "capacity", "transactionCapacity")

	var written atomic.Bool
	return channel.Channel{
		CheckUse: func(filled, drained bool) { kafka.CheckHalves(o, filled, drained) },
		In: produce.New(o, produce.Config{Brokers: brokers, Topic: topic, Avro: avro,
			Watermarks: watermarks, ExactlyOnce: exactlyOnce, TransactionPrefix: prefix, Ended: func() { written.Store(true) }}),
		Out: consume.New(o, consume.Config{Brokers: brokers, Topics: []string{topic}, Avro: avro,
			Watermarks: true, ExactlyOnce: exactlyOnce, TransactionPrefix: prefix, Ended: written.Load}),
	}
}
