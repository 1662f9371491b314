package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"net/url"
	"os"
	"path"
	"time"

	"github.com/colinmarc/hdfs/v2"
	"github.com/klauspost/compress/gzip"
	"github.com/tidwall/gjson"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"millrace/testbed/workload"
)

// Each tier at its plainest: the same filtering and compression, with no transactions and no state.
func init() {
	baselines["bare-producer"] = func(args []string) error { return bareProducer(args[0], args[1]) }
	baselines["bare-consumer"] = func(args []string) error { return bareConsumer(args[0], args[2]) }
}

func kafkaClient(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(os.Getenv("TESTBED_KAFKA")))...)
	must(err)
	return client
}

func bareProducer(topic, in string) error {
	client := kafkaClient(kgo.DefaultProduceTopic(topic), kgo.ProducerBatchCompression(kgo.Lz4Compression()))
	defer client.Close()
	first := kgo.AbortingFirstErrPromise(client)
	err := workload.EachLine(in, func(_ string, line []byte) {
		if gjson.ValidBytes(line) {
			client.Produce(context.Background(), kgo.SliceRecord(bytes.Clone(line)), first.Promise())
		}
	})
	return errors.Join(err, client.Flush(context.Background()), first.Err())
}

// consume calls use for each committed value that the topic holds.
func consume(topic string, use func(value []byte)) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	client := kafkaClient(kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	defer client.Close()
	ends, err := kadm.NewClient(client).ListEndOffsets(ctx, topic)
	must(errors.Join(err, ends.Error()))
	left := map[int32]int64{}
	ends.Each(func(end kadm.ListedOffset) {
		if end.Offset > 0 {
			left[end.Partition] = end.Offset - 1
		}
	})
	for len(left) > 0 {
		fetches := client.PollFetches(ctx)
		must(fetches.Err())
		fetches.EachRecord(func(r *kgo.Record) {
			if !r.Attrs.IsControl() {
				use(r.Value)
			}
			if r.Offset >= left[r.Partition] {
				delete(left, r.Partition)
			}
		})
	}
}

func bareConsumer(topic, out string) error {
	place, err := url.Parse(out)
	must(err)
	cluster, err := hdfs.New(place.Host)
	must(err)
	days := map[int64]*gzip.Writer{}
	var finish []func() error
	consume(topic, func(value []byte) {
		day := dayNumber(gjson.GetBytes(value, "ts").Int())
		if days[day] == nil {
			file, err := cluster.Create(path.Join(place.Path, dayOf(value)+".gz"))
			must(err)
			buffer := bufio.NewWriterSize(file, 1<<20)
			days[day], err = gzip.NewWriterLevel(buffer, 6)
			must(err)
			finish = append(finish, days[day].Close, buffer.Flush, func() error { return closeInHDFS(file) })
		}
		_, _ = days[day].Write(value) // Close reports it
		_, _ = days[day].Write([]byte{'\n'})
	})
	for _, step := range finish {
		err = errors.Join(err, step())
	}
	return err
}

func closeInHDFS(file *hdfs.FileWriter) error {
	for ; ; time.Sleep(10 * time.Millisecond) {
		if err := file.Close(); !hdfs.IsErrReplicating(err) {
			return err
		}
	}
}
