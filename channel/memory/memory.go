// Package memory is the channel that keeps events in memory for the length of
// one checkpoint. It loses nothing, because a source's position moves only
// once the sink has made the events durable.
package memory

import (
	"millrace/channel"
	"millrace/conf"
)

func init() {
	channel.Types.Register(channel.Spec{
		Type:    "memory",
		Aliases: []string{"org.apache.flume.channel.MemoryChannel"},
		Summary: "A buffer in memory, bounded in bytes. A full buffer slows the source; after a crash the source reads again.",
		New:     configure,
	})
}

func configure(o *conf.Options) channel.Channel {
	capacity := o.Size("byteCapacity", "8MiB", "The most that the buffer holds. A batch always fits. 0, or more than the default, means the default.")
	o.Ignored("The buffer is bounded in bytes, and a full one makes the source wait.",
		"capacity", "transactionCapacity", "keep-alive", "byteCapacityBufferPercentage")
	return channel.Channel{Buffer: min(capacity, channel.DefaultBuffer)}
}
