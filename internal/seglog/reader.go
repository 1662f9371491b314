package seglog

import (
	"bytes"
	"errors"
	"io"
	"io/fs"

	"millrace/event"
	"millrace/internal/fsys"
)

const (
	chunkSize = 512 << 10
	// No event is this large, so a damaged length cannot make the reader hold a whole segment.
	maxRecordSize = 256 << 20
)

// Reader reads the segments of one log.
type Reader struct {
	Disk fsys.FS
	Home string

	decoder decoder
}

// Read fills an empty batch with the events of s from the given place on, and
// returns the place after them. If it returns no event, then the bytes up to
// that place are damaged or missing. The events that damage has cost are known
// only at the segment's end, where the place jumps ahead by their number.
func (r *Reader) Read(s Segment, from Place, b *event.Batch) (Place, error) {
	b.Origin = s.Path(r.Home)
	f, err := r.Disk.Open(b.Origin)
	if errors.Is(err, fs.ErrNotExist) {
		return s.To, nil
	}
	if err != nil {
		return from, err
	}
	defer func() { _ = f.Close() }()

	size, err := r.records(f, s, from.Bytes, chunkSize, b)
	if size == 0 && err == nil {
		size, err = r.damage(f, s, from.Bytes)
	}
	if from.Bytes+size >= s.To.Bytes {
		return s.To, err
	}
	return Place{from.Bytes + size, from.Events + int64(len(b.Events))}, err
}

// records decodes the sound records that begin at the given byte of the log, and returns their size.
func (r *Reader) records(f fsys.File, s Segment, at int64, want int, b *event.Batch) (int64, error) {
	if err := fill(f, s, at, want, b); err != nil {
		return 0, err
	}
	if first := claimedSize(b.Data); first > len(b.Data) && int64(first) <= min(s.To.Bytes-at, maxRecordSize) {
		if err := fill(f, s, at, first, b); err != nil {
			return 0, err
		}
	}
	for used := int64(0); ; {
		size := r.decoder.decode(b, int(used), at+used, at+used-s.From.Bytes)
		if size == 0 {
			return used, nil
		}
		used += int64(size)
	}
}

// damage measures the distance from a bad record to the next sound one.
func (r *Reader) damage(f fsys.File, s Segment, bad int64) (int64, error) {
	var window, trial event.Batch
	for at := bad + 1; ; at += int64(len(window.Data) - len(mark) + 1) {
		if err := fill(f, s, at, chunkSize, &window); err != nil {
			return 0, err
		}
		if len(window.Data) < headerSize {
			return s.To.Bytes - bad, nil
		}
		for i := 0; ; i++ {
			found := bytes.Index(window.Data[i:], []byte(mark))
			if found < 0 {
				break
			}
			i += found
			if size, err := r.records(f, s, at+int64(i), headerSize, &trial); size > 0 || err != nil {
				return at + int64(i) - bad, err
			}
		}
	}
}

// fill makes b.Data the next want bytes of the segment, or as many as there are.
func fill(f fsys.File, s Segment, at int64, want int, b *event.Batch) error {
	b.Data = b.Data[:0]
	n, err := f.ReadAt(b.Extend(int(max(0, min(int64(want), s.To.Bytes-at)))), at-s.From.Bytes)
	if b.Data = b.Data[:n]; errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
