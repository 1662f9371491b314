package taildir

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
)

const gzipMagic = "\x1f\x8b\x08"

// errBadGzip marks a fault in a gzipped file's bytes, as opposed to one in reading them.
var errBadGzip = errors.New("the gzip stream is cut short or damaged")

// inflater reads a gzipped file at offsets that mostly go forward.
type inflater struct {
	raw      func(p []byte, offset int64) ([]byte, error)
	rawAt    int64
	rawErr   error
	unpacked io.Reader
	ended    error // io.EOF, or what is wrong with the stream

	start int64 // of kept in the content
	kept  []byte
}

func newInflater(raw func([]byte, int64) ([]byte, error)) *inflater {
	z := &inflater{raw: raw}
	z.unpacked, z.ended = gzip.NewReader(bufio.NewReaderSize(z, 64<<10))
	return z
}

// Read gives the decompressor the file's bytes.
func (z *inflater) Read(p []byte) (int, error) {
	data, err := z.raw(p, z.rawAt)
	if z.rawAt, z.rawErr = z.rawAt+int64(len(data)), err; err == nil && len(data) == 0 {
		err = io.EOF
	}
	return len(data), err
}

// readAt returns all the content that there is for p. At damage that comes with errBadGzip.
func (z *inflater) readAt(p []byte, offset int64) ([]byte, error) {
	for {
		if stale := min(offset-window-z.start, int64(len(z.kept))); stale > 0 {
			z.kept, z.start = slices.Delete(z.kept, 0, int(stale)), z.start+stale
		}
		missing := offset + int64(len(p)) - z.start - int64(len(z.kept))
		if missing <= 0 || z.ended != nil {
			break
		}
		for goal := len(z.kept) + int(min(missing, chunkSize)); len(z.kept) < goal && z.ended == nil; {
			z.kept = slices.Grow(z.kept, goal-len(z.kept))
			var n int
			n, z.ended = z.unpacked.Read(z.kept[len(z.kept):goal])
			z.kept = z.kept[:len(z.kept)+n]
		}
	}
	n := copy(p, z.kept[min(offset-z.start, int64(len(z.kept))):])
	switch {
	case z.rawErr != nil:
		return nil, z.rawErr
	case n < len(p) && !errors.Is(z.ended, io.EOF):
		return p[:n], fmt.Errorf("%w: %w", errBadGzip, z.ended)
	}
	return p[:n], nil
}

// unpacksTo reports whether a gzipped file's trailer says that its content has the given size.
func (t *tailer) unpacksTo(n *node, size int64) (bool, error) {
	trailer, err := t.readRaw(n, make([]byte, 4), max(0, n.size-4))
	return len(trailer) == 4 && binary.LittleEndian.Uint32(trailer) == uint32(size), err
}

// unpackedSize reads a gzipped file to its end, once for as long as the file stays the same.
func (t *tailer) unpackedSize(n *node) (int64, error) {
	if n.measured != n.stamp {
		size, _, err := t.search(n, 0, func([]byte) int { return -1 })
		if n.inflater = nil; err != nil {
			return 0, err
		}
		n.measured, n.unpacked = n.stamp, size
	}
	return n.unpacked, nil
}
