package parquet

import (
	"io"
	"reflect"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
)

// By their names in package format.
var codecs = map[string]compress.Codec{"snappy": &pq.Snappy, "gzip": &pq.Gzip, "zstd": &pq.Zstd, "lz4": &pq.Lz4Raw}

// writer bounds its memory by ending row groups at a size.
type writer struct {
	*pq.Writer
	groupSize, groupStart int64
}

func newWriter(out io.Writer, schema *pq.Schema, groupSize int64, options ...pq.WriterOption) *writer {
	// Each leaf fills a page and a dictionary before any of it is compressed.
	share := min(max(groupSize/int64(4*len(schema.Columns())), 8<<10), 256<<10)
	options = append(options, pq.NewSchema(schema.Name(), forHive{schema}),
		pq.DataPageVersion(1), // the library's defaults are newer than many readers
		pq.DefaultEncoding(&pq.Plain),
		pq.PageBufferSize(int(share)),
		pq.DictionaryMaxBytes(share),
	)
	return &writer{Writer: pq.NewWriter(out, options...), groupSize: groupSize}
}

// endFullGroup is for the end of a row.
func (w *writer) endFullGroup() error {
	if w.Size()-w.groupStart < w.groupSize {
		return nil
	}
	err := w.Flush()
	w.groupStart = w.Size()
	return err
}

// forHive keeps a length only on the types that Parquet defines one for. The library
// gives one to every number, and Hive 2 then cannot find the column.
type forHive struct{ pq.Node }

func (n forHive) Type() pq.Type {
	t := n.Node.Type()
	if n.Leaf() && t.Kind() != pq.FixedLenByteArray {
		return lengthless{t}
	}
	return t
}

func (n forHive) Fields() (fields []pq.Field) {
	for _, field := range n.Node.Fields() {
		fields = append(fields, hiveField{forHive{field}, field})
	}
	return fields
}

type hiveField struct {
	forHive
	field pq.Field
}

func (f hiveField) Name() string                           { return f.field.Name() }
func (f hiveField) Value(base reflect.Value) reflect.Value { return f.field.Value(base) }

type lengthless struct{ pq.Type }

func (lengthless) Length() int { return 0 }
