package parquet

import (
	"errors"
	"fmt"
	"io"
	"strings"

	pq "github.com/parquet-go/parquet-go"
)

// File is a Parquet file to be read. Name is for messages.
type File struct {
	Name string
	io.ReaderAt
	Size int64
}

// Info is what a file's footer says.
type Info struct {
	Rows int64
	// Schema is the same text for files that Merge can join.
	Schema string
}

// ErrSchemasDiffer is why Merge refuses its inputs.
var ErrSchemasDiffer = errors.New("the files have different columns")

// Inspect reads a file's footer.
func Inspect(f File) (info Info, err error) {
	err = f.use(func(opened *pq.File) error {
		info = Info{opened.NumRows(), opened.Schema().String()}
		return nil
	})
	return info, err
}

// use names the file in any error. The library panics on some damaged files.
func (f File) use(do func(*pq.File) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("not a sound Parquet file: %v", cause)
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", f.Name, err)
		}
	}()
	opened, err := pq.OpenFile(f, f.Size, pq.SkipPageIndex(true), pq.SkipBloomFilters(true))
	if err != nil {
		return err
	}
	return do(opened)
}

// Merge writes the rows of its inputs, in order, as one file with the first input's
// compression. It joins small row groups, and holds one in memory at a time.
// If the schemas differ, it returns ErrSchemasDiffer before it writes anything.
// The library does not check every page's checksum, so check the inputs' own first.
func Merge(out io.Writer, inputs ...File) error {
	if err := sameSchema(inputs); err != nil {
		return err
	}
	var w *writer
	for _, input := range inputs {
		err := input.use(func(opened *pq.File) error {
			if w == nil {
				w = newWriter(out, opened.Schema(), defaultRowGroupSize)
			}
			for _, group := range opened.RowGroups() {
				if err := w.copyGroup(group); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return w.Close()
}

func sameSchema(inputs []File) error {
	if len(inputs) == 0 {
		return errors.New("no files to merge")
	}
	var want []string
	for _, input := range inputs {
		info, err := Inspect(input)
		if err != nil {
			return err
		}
		got := strings.Split(info.Schema, "\n")
		if want == nil {
			want = got
		}
		// Both end at their one unindented brace, so neither is a prefix of the other.
		for i := range min(len(want), len(got)) {
			if want[i] != got[i] {
				return fmt.Errorf("%w: %s has %q where %s has %q; merge each kind by itself",
					ErrSchemasDiffer, inputs[0].Name, strings.TrimSpace(want[i]), input.Name, strings.TrimSpace(got[i]))
			}
		}
	}
	return nil
}

func (w *writer) copyGroup(group pq.RowGroup) error {
	rows, buffer := group.Rows(), make([]pq.Row, 64)
	defer func() { _ = rows.Close() }()
	for left := group.NumRows(); left > 0; {
		n, err := rows.ReadRows(buffer)
		if left -= int64(n); err != nil && !errors.Is(err, io.EOF) {
			return err
		} else if n == 0 {
			return fmt.Errorf("a row group lacks %d of its rows", left)
		}
		if _, err := w.WriteRows(buffer[:n]); err != nil {
			return err
		}
		if err := w.endFullGroup(); err != nil {
			return err
		}
	}
	return nil
}
