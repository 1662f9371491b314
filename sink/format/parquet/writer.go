package parquet

import (
	"io"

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
	options = append(options, schema,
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
