package parquet

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"millrace/conf"
	"millrace/event"
	"millrace/sink/format"
)

// Settings are all that a file's conversion depends on.
type Settings struct {
	Columns      string `json:"columns"`
	Codec        string `json:"codec"`
	Int96        bool   `json:"int96"`
	RowGroupSize int64  `json:"rowGroupSize"`
}

const defaultRowGroupSize = 16 << 20

// Configure declares the keys under hdfs.parquet. A nil codec is the default.
// If the sink does not write Parquet, it only notes that they have no effect.
func Configure(o *conf.Options, chosen bool, codec *format.Codec, zone *time.Location) format.Format {
	const columnsKey, timeKey, sizeKey = "hdfs.parquet.columns", "hdfs.parquet.timestampType", "hdfs.parquet.rowGroupSize"
	s := Settings{Codec: "snappy"}
	s.Columns = conf.Typed(o, conf.Option{Key: columnsKey, Type: "columns", Default: DefaultColumns,
		Meaning: "For Parquet: a list of `NAME TYPE` or `NAME TYPE from PATH`, with Hive's types. `millrace schema` proposes one."}, ParseColumns).String()
	s.Int96 = o.Choice(timeKey, "How a `timestamp` is stored: as Hive and Spark do by default, or as Parquet's own microseconds, which Hive 3 cannot read.", "int96", "int64") == "int96"
	s.RowGroupSize = o.Size(sizeKey, "16MiB", "The stored size at which a row group ends. A file that is being published holds one in memory.")
	if !chosen {
		o.Unused("It applies to Parquet only.", columnsKey, timeKey, sizeKey)
		return format.Format{}
	}
	o.Unused("Parquet has no serializer; its columns are in "+columnsKey+".", "serializer", "serializer.appendNewline")
	if s.RowGroupSize < 1<<20 || s.RowGroupSize > 1<<30 {
		o.Errorf(sizeKey, "must be from 1MiB to 1GiB")
	}
	if codec != nil {
		s.Codec = codec.Name
	}
	f, err := New(s, zone)
	if err != nil {
		o.Errorf("hdfs.codeC", "%v", err)
	}
	return f
}

// New returns the format. Zone is that of the times in events that name none.
func New(s Settings, zone *time.Location) (format.Format, error) {
	l, err := s.layout()
	if err != nil {
		return format.Format{}, err
	}
	description, err := json.Marshal(s)
	header := appendFrame(nil, description, 0)
	enc := &encoder{layout: l, scalars: scalars{zone, s.Int96}}
	return format.Format{
		Name: "parquet", Extension: ".parquet", Finish: format.Finish{Conversion: conversion},
		// The check is most of the work, so Append takes the row that Kind has just made.
		Kind:   func(_ context.Context, b *event.Batch, e *event.Event) (string, error) { return "", enc.encode(b, e) },
		Append: func(run []byte, _ *event.Batch, _ *event.Event) []byte { return append(run, enc.row...) },
		Begin:  func(string) ([]byte, format.Frame) { return header, appendFrame },
	}, err
}

func (s Settings) layout() (*layout, error) {
	if codecs[s.Codec] == nil {
		return nil, fmt.Errorf("a Parquet file cannot use %s; choose snappy, gzip, zstd or lz4", s.Codec)
	}
	columns, err := ParseColumns(s.Columns)
	return newLayout(columns, s.Int96), err
}
