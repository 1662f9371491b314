package spooldir

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/hamba/avro/v2"

	"millrace/conf"
	"millrace/event"
	"millrace/internal/avrobin"
)

const (
	invalidAvro = "invalid_avro"
	// A datum can have no bytes at all, so the size of a block does not bound the work.
	mostDatums, mostValues = 1 << 22, 4 * largestBlock
	deepest                = 1000
)

func declareAvro(o *conf.Options) deserializer {
	literal := o.Choice("deserializer.schemaType", "For AVRO: the schema goes into the header `flume.avro.schema.hash` or `flume.avro.schema.literal`.", "HASH", "LITERAL") == "LITERAL"
	return func(f *file, b *event.Batch) (next int64, err error) {
		if !f.finished {
			return f.Offset, nil
		}
		if f.container == nil {
			if f.container, err = readContainer(f); errors.Is(err, errDamaged) {
				return f.passOver(b, f.Offset, f.size, invalidAvro, err.Error())
			} else if err != nil {
				return 0, err
			}
		}
		c := f.container
		if literal {
			b.SetShared("flume.avro.schema.literal", string(c.meta["avro.schema"]))
		} else {
			hash, _ := c.schema.FingerprintUsing(avro.CRC64AvroLE) // fails only for an unknown algorithm
			b.SetShared("flume.avro.schema.hash", hex.EncodeToString(hash))
		}
		for next = max(f.Offset, c.size); err == nil && next < f.size && b.Footprint()-int64(cap(b.Data)-len(b.Data)) < chunkSize; {
			next, err = c.addBlock(f, b, next)
		}
		return next, err
	}
}

// addBlock adds a block's datums, or rejects all up to the next block that can be found.
func (c *container) addBlock(f *file, b *event.Batch, offset int64) (next int64, err error) {
	count, datums, next, err := c.block(f, offset)
	if err == nil {
		err = c.split(b, count, datums, offset)
	}
	if !errors.Is(err, errDamaged) {
		return next, err
	}
	next, found, searchErr := f.search(offset, func(chunk []byte) int { return bytes.Index(chunk, c.sync) })
	if searchErr != nil {
		return 0, searchErr
	} else if found {
		next += syncSize
	}
	return f.passOver(b, offset, next, invalidAvro, err.Error())
}

func (c *container) split(b *event.Batch, count int64, datums []byte, offset int64) error {
	before := len(b.Events)
	w := walker{Reader: avrobin.Reader{Rest: datums}}
	for i := int64(0); i < min(count, mostDatums) && w.Err == nil; i++ {
		datum := w.Rest
		w.skip(c.schema, 0)
		b.Append(datum[:len(datum)-len(w.Rest)], offset)
	}
	if w.Err != nil || len(w.Rest) > 0 || count > mostDatums {
		b.Events = b.Events[:before]
		return fmt.Errorf("%w: a block does not fit the schema", errDamaged)
	}
	return nil
}

// walker finds the end of a datum without decoding it.
type walker struct {
	avrobin.Reader
	values int
}

func (w *walker) skip(schema avro.Schema, depth int) {
	if w.values++; w.Err != nil || depth > deepest || w.values > mostValues {
		w.Fail(avrobin.ErrMalformed)
		return
	}
	switch s := schema.(type) {
	case *avro.RefSchema:
		w.skip(s.Schema(), depth)
	case *avro.RecordSchema:
		for _, field := range s.Fields() {
			w.skip(field.Type(), depth+1)
		}
	case *avro.ArraySchema:
		for range w.Items() {
			w.skip(s.Items(), depth+1)
		}
	case *avro.MapSchema:
		for range w.Items() {
			w.Bytes()
			w.skip(s.Values(), depth+1)
		}
	case *avro.UnionSchema:
		if i := w.Long(); i >= 0 && i < int64(len(s.Types())) {
			w.skip(s.Types()[i], depth+1)
		} else {
			w.Fail(avrobin.ErrMalformed)
		}
	case *avro.FixedSchema:
		w.Fixed(int64(s.Size()))
	default:
		w.skipPrimitive(schema.Type())
	}
}

func (w *walker) skipPrimitive(kind avro.Type) {
	switch kind {
	case avro.Int, avro.Long, avro.Enum:
		w.Long()
	case avro.String, avro.Bytes:
		w.Bytes()
	case avro.Boolean:
		w.Fixed(1)
	case avro.Float:
		w.Fixed(4)
	case avro.Double:
		w.Fixed(8)
	}
}
