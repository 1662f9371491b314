package staging

import (
	"bufio"
	"context"
	"errors"
	"hash/crc32"
	"io"

	"millrace/internal/fsys"
)

func (p *publication) converts() bool { return p.Finish.Conversion != "" }

// withFinished calls use while the published form of the file is at p.file().Staged.
// A converted copy lasts no longer than that, so a backlog never takes twice its room.
func (p *publication) withFinished(ctx context.Context, use func() error) error {
	if !p.converts() {
		return use()
	}
	disk, converted := p.sink.env.Disk, p.file().Staged
	if err := fsys.Discard(disk, converted); err != nil {
		return err
	}
	defer func() { _ = disk.Remove(converted) }() // or else the next attempt or recovery does
	if err := p.convert(ctx, disk, converted); err != nil {
		return err
	}
	return use()
}

func (p *publication) convert(ctx context.Context, disk fsys.FS, to string) error {
	f, err := disk.Create(to)
	if err != nil {
		return err
	}
	written, sum := io.NewOffsetWriter(f, 0), crc32.New(castagnoli)
	out := bufio.NewWriterSize(io.MultiWriter(written, sum), 256<<10)
	err = fsys.Read(disk, p.staged(), func(r io.Reader) error { return p.Finish.Convert(ctx, out, r) })
	if err = errors.Join(err, out.Flush(), f.Close()); err != nil {
		return err
	}
	if p.ConvertedSize, err = written.Seek(0, io.SeekCurrent); err != nil {
		return err
	}
	p.ConvertedChecksum = sum.Sum32()
	if p.Size >= p.sink.Roll.StoredBytes/4 { // a small file says little about a large one
		p.sink.shrinkage.Store(max(1, 1000*p.ConvertedSize/p.Size))
	}
	return disk.Sync(to) // the local store publishes a link to it
}
