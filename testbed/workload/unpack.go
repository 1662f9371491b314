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

// TenColumns is a Parquet table for the shop's lines. Eight of its values are nested.
const TenColumns = "id bigint, ts timestamp, uid bigint from common.uid, mid string from common.mid, channel string from common.ch, " +
	"is_new boolean from common.is_new, page_id string from page.page_id, item string from page.item, " +
	"during_time int from page.during_time, price decimal(9,2) from displays.0.price"
