package main

import (
	"bufio"
	"errors"
	"os/exec"
)

// withGzipNote adds to a row's note how the size of its output compares with gzip -6 of the valid lines.
func withGzipNote(run func(*trial) usage) func(*trial) usage {
	return func(t *trial) usage {
		used := run(t)
		if t.in.gzipped == 0 {
			c := exec.Command("gzip", "-6")
			pipe, err := c.StdinPipe()
			must(err)
			c.Stdout = &t.in.gzipped
			must(c.Start())
			text := bufio.NewWriter(pipe)
			t.eachValid(nil, func(_ string, line []byte) {
				_, _ = text.Write(line) // Flush reports it
				_ = text.WriteByte('\n')
			})
			must(errors.Join(text.Flush(), pipe.Close(), c.Wait()))
		}
		return used.noting("%.1f%% of the size of gzip -6", 100*float64(t.stored())/float64(t.in.gzipped))
	}
}

// byteCount is a writer that only counts.
type byteCount int64

func (n *byteCount) Write(p []byte) (int, error) {
	*n += byteCount(len(p))
	return len(p), nil
}
