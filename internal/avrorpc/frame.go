package avrorpc

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	"millrace/component"
	"millrace/internal/avrobin"
)

const (
	frameHeader = 12 // of a frame with one buffer
	mostBuffers = 1 << 22
	hashSize    = 16
	limitKey    = "millrace.maxRequestBytes"
)

// The values of the protocol's enums and unions.
const (
	statusOK             = 0
	matchBoth, matchNone = 0, 2
	absent, present      = 0, 1
)

const mismatchAdvice = "give both ends the same compression-type and ssl"

var errNotRPC = component.WithRemedy(errors.New("the other end does not speak Avro RPC as expected"), mismatchAdvice)

// frame reads the joined buffers of one frame.
type frame struct {
	in            *bufio.Reader
	serial        uint32
	buffers, left uint32 // still to come, and bytes of the present one
}

// begin waits for the next frame. It gives io.EOF if the stream ends before one.
func (f *frame) begin() (err error) {
	if _, err := f.in.Peek(1); err != nil {
		if errors.Is(err, io.ErrUnexpectedEOF) { // zlib streams are seldom finished
			return io.EOF
		}
		return err
	}
	if f.serial, err = f.number(); err != nil {
		return err
	}
	if f.buffers, err = f.number(); err == nil && (f.buffers == 0 || f.buffers > mostBuffers) {
		return errNotRPC
	}
	return err
}

func (f *frame) number() (uint32, error) {
	data, err := f.in.Peek(4)
	if err != nil {
		return 0, unexpected(err)
	}
	n := binary.BigEndian.Uint32(data)
	_, err = f.in.Discard(4)
	return n, err
}

func (f *frame) Read(p []byte) (n int, err error) {
	for f.left == 0 {
		if f.buffers == 0 {
			return 0, io.EOF
		}
		if f.left, err = f.number(); err != nil {
			return 0, err
		}
		f.buffers--
	}
	n, err = f.in.Read(p[:min(int64(len(p)), int64(f.left))])
	if f.left -= uint32(n); f.left == 0 {
		return n, nil
	}
	return n, unexpected(err)
}

func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// newFrame begins a frame in buffer. Append its content, then call sealFrame.
func newFrame(buffer []byte) []byte { return append(buffer[:0], make([]byte, frameHeader)...) }

func sealFrame(data []byte, serial uint32) []byte {
	binary.BigEndian.PutUint32(data, serial)
	binary.BigEndian.PutUint32(data[4:], 1)
	binary.BigEndian.PutUint32(data[8:], uint32(len(data)-frameHeader))
	return data
}

// metadata reads a map of bytes, and returns the value of limitKey.
func metadata(r *avrobin.Reader) (limit []byte) {
	for range r.Items() {
		if key, value := r.Bytes(), r.Bytes(); string(key) == limitKey {
			limit = value
		}
	}
	return limit
}
