package bed

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
)

// Broker is an Apache Kafka broker. Its daemon is "broker", and its methods run in Kafka's own Java client.
type Broker struct {
	*Service
	Address string // 127.0.0.1:PORT, in plain text
}

// Record is a Kafka record. A nil Key or Value is Kafka's null.
type Record struct {
	Key, Value []byte
	Partition  int
	Timestamp  int64 // in milliseconds
	Headers    map[string]string
}

// Kafka returns the broker without security.
func Kafka(t testing.TB) *Broker {
	t.Helper()
	return &Broker{Find(t, "kafka"), os.Getenv("TESTBED_KAFKA")}
}

// Topic creates a new topic of four partitions. It lasts as long as the broker.
func (b *Broker) Topic() string {
	b.t.Helper()
	topic := "topic-" + strings.ToLower(rand.Text()[:10])
	b.tool("create", topic)
	return topic
}

// Produce writes records. One with a key goes where Java's default partitioner
// puts it, any other to its Partition. A Timestamp of zero means now.
func (b *Broker) Produce(topic string, records []Record) {
	b.t.Helper()
	args := []string{topic}
	for _, r := range records {
		text := fmt.Sprintf("%d,%d,%s,%s", r.Partition, r.Timestamp, encodeField(r.Key), encodeField(r.Value))
		for name, value := range r.Headers {
			text += "," + encodeField([]byte(name)) + "," + encodeField([]byte(value))
		}
		args = append(args, text)
	}
	b.tool("produce", args...)
}

// Consume returns the committed records, partition by partition. In each it stops at the first open transaction.
func (b *Broker) Consume(topic string) (records []Record) {
	b.t.Helper()
	for line := range strings.FieldsSeq(b.tool("consume", topic)) {
		fields := strings.Split(line, ",")
		r := Record{Key: decodeField(fields[2]), Value: decodeField(fields[3])}
		r.Partition, _ = strconv.Atoi(fields[0])
		r.Timestamp, _ = strconv.ParseInt(fields[1], 10, 64)
		if len(fields) > 4 {
			r.Headers = map[string]string{}
		}
		for i := 4; i < len(fields); i += 2 {
			r.Headers[string(decodeField(fields[i]))] = string(decodeField(fields[i+1]))
		}
		records = append(records, r)
	}
	return records
}

const nullField = "-"

func encodeField(data []byte) string {
	if data == nil {
		return nullField
	}
	return base64.StdEncoding.EncodeToString(data)
}

func decodeField(text string) []byte {
	if text == nullField {
		return nil
	}
	data, _ := base64.StdEncoding.DecodeString(text)
	return data
}
