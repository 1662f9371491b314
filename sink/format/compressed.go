package format

import (
	"bytes"
	"sync"

	"github.com/klauspost/compress/gzip"
)

var gzipWriters = sync.Pool{New: func() any {
	w, _ := gzip.NewWriterLevel(nil, 6) // fails only for a level that does not exist
	return w
}}

// Gzip is plain with each frame as a gzip member, which Hadoop and gunzip read as one stream.
func Gzip(plain Format) Format {
	plain.Name, plain.Extension = plain.Name+"+gzip", ".gz"
	plain.Begin = func(string) ([]byte, Frame) {
		return nil, func(out, run []byte, _ int) []byte {
			if len(run) == 0 {
				return out
			}
			w, buffer := gzipWriters.Get().(*gzip.Writer), bytes.NewBuffer(out)
			defer gzipWriters.Put(w)
			w.Reset(buffer)
			_, _ = w.Write(run) // a bytes.Buffer does not fail
			_ = w.Close()
			return buffer.Bytes()
		}
	}
	return plain
}
