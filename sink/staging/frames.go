package staging

import (
	"hash/crc32"
	"path/filepath"
	"runtime"
	"slices"

	"millrace/internal/fsys"
)

const (
	// Large enough that starting a compressor afresh costs about 1% in size.
	frameSize = 512 << 10
	// Bounds the runs of all open files together, however many there are.
	maxBuffered = 16 << 20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// framer compresses runs on all cores, and writes the frames in order. It keeps
// no file open, so many buckets cost no descriptors.
type framer struct {
	disk fsys.FS
	dir  string

	buffered int   // bytes in runs
	written  int64 // bytes since the last checkpoint
	queue    []*frame
	spares   [][]byte
}

type frame struct {
	file     *file
	run, out []byte
	done     chan struct{}
}

func queueDepth() int { return min(2*runtime.GOMAXPROCS(0), 16) }

// cut makes a frame of f's run.
func (fr *framer) cut(f *file) error {
	run, events := f.run, f.runEvents
	f.run, f.runEvents = nil, 0
	fr.buffered -= len(run)
	if events == 0 || f.frame == nil {
		defer fr.recycle(run)
		return fr.write(f, run)
	}
	next := &frame{file: f, run: run, out: fr.spare(), done: make(chan struct{})}
	encode := f.frame
	go func() {
		next.out = encode(next.out, run, events)
		close(next.done)
	}()
	fr.queue = append(fr.queue, next)
	return fr.drain(queueDepth())
}

// drain writes frames until at most keep are under way.
func (fr *framer) drain(keep int) error {
	for len(fr.queue) > keep {
		oldest := fr.queue[0]
		fr.queue[0], fr.queue = nil, fr.queue[1:]
		<-oldest.done
		if err := fr.write(oldest.file, oldest.out); err != nil {
			return err
		}
		fr.recycle(oldest.run)
		fr.recycle(oldest.out)
	}
	return nil
}

// trim cuts the longer runs when all of them together are over the bound.
func (fr *framer) trim(files []*file) error {
	if fr.buffered <= maxBuffered {
		return nil
	}
	average := fr.buffered / len(files)
	for _, f := range files {
		if len(f.run) >= average {
			if err := fr.cut(f); err != nil {
				return err
			}
		}
	}
	return nil
}

func (fr *framer) write(f *file, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	if len(f.header) > 0 {
		data, f.header = slices.Concat(f.header, data), nil
	}
	return fr.extend(f.id, &f.record, data)
}

// end adds the trailer to a file whose last frame is written.
func (fr *framer) end(id string, r *record) error {
	if r.Size == 0 || len(r.Finish.Trailer) == 0 {
		return nil
	}
	return fr.extend(id, r, r.Finish.Trailer)
}

func (fr *framer) extend(id string, r *record, data []byte) error {
	if err := fsys.WriteAt(fr.disk, filepath.Join(fr.dir, id), data, r.Size); err != nil {
		return err
	}
	r.Size, r.Checksum = r.Size+int64(len(data)), crc32.Update(r.Checksum, castagnoli, data)
	fr.written += int64(len(data))
	return nil
}

// spare returns an empty buffer that was used before, or nil.
func (fr *framer) spare() (buffer []byte) {
	if last := len(fr.spares) - 1; last >= 0 {
		buffer, fr.spares[last], fr.spares = fr.spares[last], nil, fr.spares[:last]
	}
	return buffer
}

func (fr *framer) recycle(buffer []byte) {
	if cap(buffer) > 0 && cap(buffer) <= 2*frameSize && len(fr.spares) < 2*queueDepth()+4 {
		fr.spares = append(fr.spares, buffer[:0])
	}
}
