package cmd

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// openSample opens the file that args name, or else standard input.
func openSample(c *cobra.Command, args []string) (io.ReadCloser, error) {
	if len(args) > 0 && args[0] != "-" {
		return os.Open(args[0])
	}
	return interruptible(c.Context(), c.InOrStdin()), nil
}

// interruptible lets Ctrl-C end a read from a terminal.
func interruptible(ctx context.Context, in io.Reader) io.ReadCloser {
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { _ = w.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(w, in)
		_ = w.CloseWithError(err)
	}()
	return r
}

// eachLine calls use for each line of a text, without its line end or a byte-order mark.
func eachLine(text io.Reader, use func(number int, line []byte) error) error {
	lines := bufio.NewScanner(transform.NewReader(text, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, 64<<20)
	number := 1
	for ; lines.Scan(); number++ {
		if err := use(number, lines.Bytes()); err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("line %d: %w", number, err)
	}
	return nil
}
