package parquet

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"

	pq "github.com/parquet-go/parquet-go"
	"golang.org/x/sync/semaphore"

	"millrace/sink/format"
)

const conversion = "parquet"

func init() { format.RegisterConversion(conversion, convert) }

// Each conversion holds a row group in memory, however many files wait.
var converting = semaphore.NewWeighted(2)

func convert(ctx context.Context, out io.Writer, staged io.Reader, _ string) error {
	if err := converting.Acquire(ctx, 1); err != nil {
		return err
	}
	defer converting.Release(1)

	frames := frameReader{in: staged}
	description, err := frames.next()
	var s Settings
	if err == nil {
		err = json.Unmarshal(description, &s)
	}
	if err != nil {
		return err
	}
	l, err := s.layout()
	if err != nil {
		return err
	}
	w := newWriter(out, l.schema(), s.RowGroupSize, pq.Compression(codecs[s.Codec]))
	columns := newLeafValues(w.Schema())
	for ctx.Err() == nil {
		run, err := frames.next()
		if errors.Is(err, io.EOF) {
			return w.Close()
		} else if err != nil {
			return err
		}
		if err := columns.read(run); err != nil {
			return err
		}
		if err := columns.writeTo(w); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// leafValues holds one frame's values, by leaf.
type leafValues []leaf

type leaf struct {
	kind    pq.Kind
	defined byte
	values  []pq.Value
}

func newLeafValues(schema *pq.Schema) (leaves leafValues) {
	for _, path := range schema.Columns() {
		column, _ := schema.Lookup(path...)
		leaves = append(leaves, leaf{kind: column.Node.Type().Kind(), defined: byte(column.MaxDefinitionLevel)})
	}
	return leaves
}

// The lengths of the values that have a fixed one.
var widths = [pq.FixedLenByteArray + 1]uint64{pq.Boolean: 1, pq.Int32: 4, pq.Int64: 8, pq.Int96: 12, pq.Float: 4, pq.Double: 8}

// read takes in a run of entries. The values point into it.
func (leaves leafValues) read(run []byte) error {
	for len(run) > 0 {
		index, n := binary.Uvarint(run)
		if n <= 0 || index >= uint64(len(leaves)) || len(run) < n+2 {
			return errDamaged
		}
		l, repetition, definition := &leaves[index], run[n], run[n+1]
		var value pq.Value
		if run = run[n+2:]; definition == l.defined {
			length, n := binary.Uvarint(run)
			if n <= 0 || length > uint64(len(run)-n) || widths[l.kind] != 0 && length != widths[l.kind] {
				return errDamaged
			}
			switch plain := run[n:][:length]; l.kind { // the commonest kinds have a faster way
			case pq.ByteArray:
				value = pq.ByteArrayValue(plain)
			case pq.Int64:
				value = pq.Int64Value(int64(little.Uint64(plain)))
			default:
				value = l.kind.Value(plain)
			}
			run = run[n:][length:]
		}
		l.values = append(l.values, value.Level(int(repetition), int(definition), int(index)))
	}
	return nil
}

func (leaves leafValues) writeTo(w *writer) error {
	for i, column := range w.ColumnWriters() {
		if _, err := column.WriteRowValues(leaves[i].values); err != nil {
			return err
		}
		leaves[i].values = leaves[i].values[:0]
	}
	return w.endFullGroup()
}
