package format

import (
	"context"
	"encoding/binary"
	"hash/crc32"

	"millrace/event"
	"millrace/internal/avrobin"
	"millrace/internal/avroevent"
)

const eventSchema = `{"type":"record","name":"Event","fields":[` +
	`{"name":"headers","type":{"type":"map","values":"string"}},{"name":"body","type":"bytes"}]}`

// AvroCodecs lists the codecs of an Avro file. The first is none.
var AvroCodecs = []string{"null", "deflate", "snappy", "bzip2", "xz", "zstandard"}

var avroCompressors = map[string]compressor{
	"deflate": appendFlate, "bzip2": appendBzip2, "xz": appendXZ, "zstandard": appendZstd,
	"snappy": func(out, plain []byte) []byte {
		return binary.BigEndian.AppendUint32(appendSnappy(out, plain), crc32.ChecksumIEEE(plain))
	},
}

// AvroEvents is an Avro container of Flume's record Event: the headers and the body. codec is one of AvroCodecs.
func AvroEvents(codec string) Format {
	return Format{
		Name:   "avro_event",
		Begin:  func(string) ([]byte, Frame) { return beginAvro(eventSchema, codec) },
		Append: avroevent.Append,
	}
}

// AvroBodies is an Avro container of bodies that are Avro data already. Each schema has
// files of its own. A body that does not fit its schema is rejected, since it would
// make the rest of its file unreadable.
func AvroBodies(codec string, schemas *Schemas) Format {
	return Format{
		Name: "avro",
		Kind: func(ctx context.Context, b *event.Batch, e *event.Event) (string, error) {
			schema, err := schemas.of(ctx, b, e)
			if err != nil {
				return "", err
			}
			if err := schema.Check(b.Body(e)); err != nil {
				return "", Unfit{"not_avro", "the body is not one Avro value of its schema: " + err.Error()}
			}
			return schema.String(), nil
		},
		Begin:  func(schema string) ([]byte, Frame) { return beginAvro(schema, codec) },
		Append: Text(false).Append,
	}
}

func beginAvro(schema, codec string) ([]byte, Frame) {
	header := avrobin.AppendLong([]byte("Obj\x01"), 2)
	for _, text := range []string{"avro.schema", schema, "avro.codec", codec} {
		header = avrobin.AppendBytes(header, text)
	}
	marker, compress := newMarker(), avroCompressors[codec]
	return append(append(header, 0), marker...), func(out, run []byte, events int) []byte {
		if compress != nil {
			compressed := borrow()
			defer scratches.Put(compressed)
			*compressed = compress(*compressed, run)
			run = *compressed
		}
		return append(avrobin.AppendBytes(avrobin.AppendLong(out, events), run), marker...)
	}
}
