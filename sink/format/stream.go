package format

import (
	"bytes"
	"io"
	"runtime"
	"sync"

	"github.com/dsnet/compress/bzip2"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

const deflateLevel = 6

// Each of these makes one stream in the codec's usual format.
var (
	appendGzip  = pooled(func() (*gzip.Writer, error) { return gzip.NewWriterLevel(nil, deflateLevel) })
	appendZlib  = pooled(func() (*zlib.Writer, error) { return zlib.NewWriterLevel(nil, deflateLevel) })
	appendFlate = pooled(func() (*flate.Writer, error) { return flate.NewWriter(nil, deflateLevel) })
	appendBzip2 = fewAtOnce(pooled(func() (bzip2Writer, error) {
		w, err := bzip2.NewWriter(nil, &bzip2.WriterConfig{Level: bzip2.BestCompression})
		return bzip2Writer{w}, err
	}))
	appendXZ = fewAtOnce(compressXZ)
)

// fewAtOnce is for a compressor that needs tens of megabytes, so that memory does not grow with the number of frames under way.
func fewAtOnce(compress compressor) compressor {
	slots := make(chan struct{}, min(runtime.GOMAXPROCS(0), 8))
	return func(out, plain []byte) []byte {
		slots <- struct{}{}
		defer func() { <-slots }()
		return compress(out, plain)
	}
}

type bzip2Writer struct{ *bzip2.Writer }

func (w bzip2Writer) Reset(to io.Writer) { mustWork(w.Writer.Reset(to)) }

type streamWriter interface {
	io.WriteCloser
	Reset(io.Writer)
}

// pooled reuses writers, whose tables cost more than a small frame does.
func pooled[W streamWriter](create func() (W, error)) compressor {
	pool := sync.Pool{New: func() any {
		w, err := create()
		mustWork(err)
		return w
	}}
	return func(out, plain []byte) []byte {
		w, buffer := pool.Get().(W), bytes.NewBuffer(out)
		defer pool.Put(w)
		w.Reset(buffer)
		writeAll(w, plain)
		return buffer.Bytes()
	}
}

func writeAll(w io.WriteCloser, plain []byte) {
	_, err := w.Write(plain)
	mustWork(err)
	mustWork(w.Close())
}

var zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
	encoder, err := zstd.NewWriter(nil, zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true))
	mustWork(err)
	return encoder
})

func appendZstd(out, plain []byte) []byte { return zstdEncoder().EncodeAll(plain, out) }

func compressXZ(out, plain []byte) []byte {
	buffer := bytes.NewBuffer(out)
	w, err := xz.WriterConfig{DictCap: 1 << 20}.NewWriter(buffer)
	mustWork(err)
	writeAll(w, plain)
	return buffer.Bytes()
}

// mustWork is for compressors that write to memory with fixed settings, where only a
// bug can fail. Stopping then loses nothing; going on would publish a broken file.
func mustWork(err error) {
	if err != nil {
		panic(err)
	}
}

var scratches = sync.Pool{New: func() any { return new([]byte) }}

// borrow returns an empty buffer, to be put back in scratches.
func borrow() *[]byte {
	buffer := scratches.Get().(*[]byte)
	*buffer = (*buffer)[:0]
	return buffer
}
