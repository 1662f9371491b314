package workload

import (
	"bytes"
	"io"

	"github.com/parquet-go/parquet-go"
)

// ParquetBodies returns the column "body" of a Parquet file, as lines.
func ParquetBodies(file io.Reader) (io.Reader, error) {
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
