package spooldir

import (
	"errors"
	"io"
	"time"

	"github.com/cespare/xxhash/v2"

	"millrace/event"
	"millrace/internal/fsys"
	"millrace/source/internal/lines"
)

const (
	recordPrefix = "file/"
	chunkSize    = 512 << 10
)

// record is how far a file has been read.
type record struct {
	Offset      int64     `json:"offset"`
	Fingerprint uint64    `json:"fingerprint"`
	Inode       uint64    `json:"inode"`
	Modified    int64     `json:"modified"`
	Read        time.Time `json:"read"`

	Unterminated bool `json:"unterminated,omitempty"`
	Done         bool `json:"done,omitempty"`
	Keep         bool `json:"keep,omitempty"` // part of it was passed over, so it must not be deleted
}

func forget(path string) event.Change { return event.Change{Key: recordPrefix + path} }

// stamp changes when a file does.
type stamp struct{ size, modified int64 }

func stampOf(info fsys.Info) stamp { return stamp{info.Size, info.Modified.UnixNano()} }

// stamp is that of the file when it was done.
func (r record) stamp() stamp { return stamp{r.Offset, r.Modified} }

// file is an open file.
type file struct {
	fsys.File
	record
	stamp
	path, formerPath string
	inode            uint64
	finished         bool       // no more will be written to it
	container        *container // if it is an Avro file
}

// deserializer adds the events that follow f.Offset, and returns the offset after them.
type deserializer func(f *file, b *event.Batch) (next int64, err error)

var errChanged = errors.New("the file changed")

func openFile(disk fsys.FS, path string) (*file, error) {
	opened, err := disk.Open(path)
	if err != nil {
		return nil, err
	}
	f := &file{File: opened, path: path}
	if err := f.refresh(0, true); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (f *file) refresh(settle time.Duration, once bool) error {
	info, err := f.Stat()
	f.stamp, f.inode, f.finished = stampOf(info), info.ID.Inode, once || time.Since(info.Modified).Abs() >= settle
	return err
}

// advance fills b and moves the record on. After an error, drop both.
func (f *file) advance(read deserializer, b *event.Batch) (err error) {
	next := f.Offset
	if f.Offset < f.size {
		if next, err = read(f, b); err != nil {
			return err
		}
	}
	after, err := f.fingerprint(next)
	if err != nil {
		return err
	}
	// Checked last, so that it vouches for what has just been read.
	if before, err := f.fingerprint(f.Offset); err != nil {
		return err
	} else if f.Offset > 0 && before != f.Fingerprint {
		return errChanged
	}
	f.moveTo(next, after)
	f.Done = f.finished && next == f.size
	return nil
}

func (f *file) moveTo(offset int64, fingerprint uint64) {
	f.Offset, f.Fingerprint, f.Inode, f.Modified, f.Read = offset, fingerprint, f.inode, f.modified, time.Now()
}

// fingerprint sums up the first and the last bytes before offset.
func (f *file) fingerprint(offset int64) (uint64, error) {
	var ends [2 << 10]byte
	n := min(offset, int64(len(ends)/2))
	if err := errors.Join(f.fill(ends[:n], 0), f.fill(ends[n:2*n], offset-n)); err != nil {
		return 0, err
	}
	return xxhash.Sum64(ends[:2*n]), nil
}

// fill reads bytes that the file is known to have had.
func (f *file) fill(data []byte, offset int64) error {
	if n, err := f.ReadAt(data, offset); n < len(data) && errors.Is(err, io.EOF) {
		return errChanged
	} else if n < len(data) {
		return err
	}
	return nil
}

// bytes returns up to n bytes from offset on.
func (f *file) bytes(offset, n int64) ([]byte, error) {
	data := make([]byte, max(0, min(n, f.size-offset)))
	return data, f.fill(data, offset)
}

// search returns the offset that find picks in one of the chunks from offset on, or else the file's size.
func (f *file) search(offset int64, find func(chunk []byte) int) (at int64, found bool, err error) {
	for ; offset < f.size; offset += chunkSize {
		chunk, err := f.bytes(offset, chunkSize+syncSize) // they overlap, for what lies across their ends
		if err != nil {
			return 0, false, err
		}
		if i := find(chunk); i >= 0 {
			return offset + int64(i), true, nil
		}
	}
	return f.size, false, nil
}

// passOver rejects a stretch that cannot become events. The reject holds its start, and the file the rest.
func (f *file) passOver(b *event.Batch, from, to int64, reason, detail string) (next int64, err error) {
	prefix, err := f.bytes(from, min(to-from, lines.RejectedPrefix))
	b.Reject(b.Append(prefix, from), reason, detail)
	f.Keep = true
	return to, err
}
