//go:build testbed

package bed

import (
	"reflect"
	"testing"
)

func TestKafkaKeepsRecordsThroughAKill(t *testing.T) {
	b := Kafka(t)
	topic := b.Topic()
	want := []Record{
		{Value: []byte{}, Partition: 1, Timestamp: 1},
		{Value: []byte("a,\n\x00\xff"), Partition: 2, Timestamp: 2, Headers: map[string]string{"größe": "1,2", "empty": ""}},
		{Key: []byte("abc"), Partition: 3, Timestamp: 4102444800000}, // murmur2 of the key is 479470107
	}
	sent := []Record{{Key: want[2].Key, Timestamp: want[2].Timestamp}, want[1], want[0]}
	b.Produce(topic, sent)
	b.Kill("broker")
	b.Restore()
	if got := b.Consume(topic); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
