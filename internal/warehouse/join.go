package warehouse

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strings"

	"millrace/internal/fsys"
	"millrace/sink/catalog"
	"millrace/sink/format/parquet"
)

// Scratch is a local folder, on the disk that the store uploads from.
type Scratch struct {
	Disk fsys.FS
	Dir  string
}

// joiner writes the given files as one.
type joiner func(out io.Writer, files []*io.SectionReader) error

var errCannotJoin = errors.New("some files cannot be merged")

// joinerOf returns nil for a format whose files begin or end in a way that we do not rewrite.
func joinerOf(format string) joiner {
	switch base, codec, _ := strings.Cut(format, "+"); {
	case base == "parquet":
		return joinParquet
	case base != "text" && base != "header_and_text" || codec == "lzop" || codec == "bzip2":
		return nil
	}
	return func(out io.Writer, files []*io.SectionReader) error {
		for _, f := range files {
			if _, err := io.Copy(out, f); err != nil {
				return err
			}
		}
		return nil
	}
}

func joinParquet(out io.Writer, files []*io.SectionReader) error {
	var inputs []parquet.File
	for i, f := range files {
		inputs = append(inputs, parquet.File{Name: fmt.Sprint("file ", i+1), ReaderAt: f, Size: f.Size()})
	}
	err := parquet.Merge(out, inputs...)
	if errors.Is(err, parquet.ErrSchemasDiffer) {
		return fmt.Errorf("%w: %w", errCannotJoin, err)
	}
	return err
}

// join fetches a run's files, checks them, and writes their merged form to a local file, whose size and checksum it notes in merged.
func (w Warehouse) join(ctx context.Context, dir string, run []catalog.Receipt, scratch Scratch, to string, merged *catalog.Receipt) error {
	// All in one file, so that any number of them takes one descriptor.
	fetched := to + ".parts"
	defer func() { _ = scratch.Disk.Remove(fetched) }()
	if _, _, err := write(scratch.Disk, fetched, func(out io.Writer) (err error) {
		for i := 0; i < len(run) && err == nil; i++ {
			err = w.fetch(ctx, dir, run[i], out)
		}
		return err
	}); err != nil {
		return err
	}
	parts, err := scratch.Disk.Open(fetched)
	if err != nil {
		return err
	}
	defer func() { _ = parts.Close() }()
	var files []*io.SectionReader
	var at int64
	for _, r := range run {
		files, at = append(files, io.NewSectionReader(parts, at, r.Size)), at+r.Size
	}
	if merged.Size, merged.Checksum, err = write(scratch.Disk, to, func(out io.Writer) error { return joinerOf(merged.Format)(out, files) }); err != nil {
		return err
	}
	return scratch.Disk.Sync(to) // the local store publishes a link to it
}

func write(disk fsys.FS, path string, fill func(io.Writer) error) (size int64, checksum uint32, err error) {
	f, err := disk.Create(path)
	if err != nil {
		return 0, 0, err
	}
	written, sum := io.NewOffsetWriter(f, 0), crc32.New(castagnoli)
	out := bufio.NewWriterSize(io.MultiWriter(written, sum), 256<<10)
	err = errors.Join(fill(out), out.Flush(), f.Close())
	size, _ = written.Seek(0, io.SeekCurrent)
	return size, sum.Sum32(), err
}
