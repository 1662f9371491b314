package workload

import (
	"bytes"
	"io"
	"path"

	"github.com/klauspost/compress/gzip"
	"github.com/parquet-go/parquet-go"
)

// Unpack returns a file's lines, going by the end of its name.
func Unpack(name string, file io.Reader) (io.Reader, error) {
	switch path.Ext(name) {
	case ".gz":
		return gzip.NewReader(file)
	case ".parquet":
		return parquetBodies(file)
	}
	return file, nil
}

func parquetBodies(file io.Reader) (io.Reader, error) {
	data, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	rows, err := parquet.Read[struct {
		Body []byte `parquet:"body,optional"`
	}](bytes.NewReader(data), int64(len(data)))
	var lines bytes.Buffer
	for _, row := range rows {
		lines.Write(row.Body)
		lines.WriteByte('\n')
	}
	return &lines, err
}
