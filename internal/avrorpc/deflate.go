package avrorpc

import (
	"io"
	"net"

	"github.com/klauspost/compress/zlib"

	"millrace/component"
)

// deflated is a connection with a zlib stream in each direction.
type deflated struct {
	net.Conn
	in  io.Reader // nil until the first Read, because making it reads
	out *zlib.Writer
}

func deflate(c net.Conn, level int) net.Conn {
	out, _ := zlib.NewWriterLevel(c, level) // callers check the level
	return &deflated{Conn: c, out: out}
}

func (d *deflated) Read(p []byte) (int, error) {
	if d.in == nil {
		in, err := zlib.NewReader(d.Conn)
		if err != nil {
			return 0, component.WithRemedy(err, mismatchAdvice)
		}
		d.in = in
	}
	return d.in.Read(p)
}

func (d *deflated) Write(p []byte) (int, error) {
	if n, err := d.out.Write(p); err != nil {
		return n, err
	}
	return len(p), d.out.Flush()
}
