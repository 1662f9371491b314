// Package format turns events into the bytes of a file.
package format

import (
	"bytes"
	"sync"

	"github.com/klauspost/compress/gzip"

	"millrace/event"
)

// Format is a way to write a file as a run of frames. A file that is cut after
// any frame is valid, which is what lets a checkpoint record only its length.
type Format struct {
	Name      string // kept in the ledger with each staged file
	Extension string
	// Append adds one event to the run that will become the next frame.
	Append func(run []byte, b *event.Batch, e *event.Event) []byte
	// Frame appends to out the stored form of a run. It is called from several
	// goroutines at once. If it is nil, runs are stored as they are.
	Frame func(out, run []byte) []byte
}

// Text is each body, followed by a newline if asked for.
func Text(newline bool) Format {
	return Format{Name: "text", Append: func(run []byte, b *event.Batch, e *event.Event) []byte {
		if run = append(run, b.Body(e)...); newline {
			run = append(run, '\n')
		}
		return run
	}}
}

var gzipWriters = sync.Pool{New: func() any {
	w, _ := gzip.NewWriterLevel(nil, 6) // fails only for a level that does not exist
	return w
}}

// Gzip is plain with each frame as a gzip member, which Hadoop and gunzip read as one stream.
func Gzip(plain Format) Format {
	plain.Name, plain.Extension = plain.Name+"+gzip", ".gz"
	plain.Frame = func(out, run []byte) []byte {
		w, buffer := gzipWriters.Get().(*gzip.Writer), bytes.NewBuffer(out)
		defer gzipWriters.Put(w)
		w.Reset(buffer)
		_, _ = w.Write(run) // a bytes.Buffer does not fail
		_ = w.Close()
		return buffer.Bytes()
	}
	return plain
}
