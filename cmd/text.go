package cmd

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"
)

// printable escapes what would act on a terminal instead of showing. Newlines stay.
func printable(text string) string {
	if !strings.ContainsFunc(text, actsOnTerminal) && utf8.ValidString(text) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if actsOnTerminal(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func actsOnTerminal(r rune) bool {
	if r <= '~' {
		return r < ' ' && r != '\n'
	}
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
}

// table is rows of cells under a heading. A heading that begins with > aligns its column right.
type table [][]string

func (t table) String() string {
	widths, right := make([]int, len(t[0])), make([]bool, len(t[0]))
	cell := func(row, column int) string {
		text := t[row][column]
		if row == 0 {
			text, right[column] = strings.CutPrefix(text, ">")
		}
		return printable(text)
	}
	for row := range t {
		for column := range t[row] {
			widths[column] = max(widths[column], runewidth.StringWidth(cell(row, column)))
		}
	}
	var out strings.Builder
	for row := range t {
		cells := make([]string, len(t[row]))
		for column := range cells {
			if cells[column] = runewidth.FillRight(cell(row, column), widths[column]); right[column] {
				cells[column] = runewidth.FillLeft(cell(row, column), widths[column])
			}
		}
		out.WriteString(strings.TrimRight(strings.Join(cells, "  "), " ") + "\n")
	}
	return out.String()
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(0, bytes))) }

func seconds(s float64) string { return (time.Duration(s) * time.Second).String() }

var workingDir = sync.OnceValues(os.Getwd)

// nearby shortens a local path that lies under the working directory.
func nearby(place string) string {
	path := strings.TrimPrefix(place, "file://")
	if here, err := workingDir(); err == nil && here != "/" && strings.HasPrefix(path, here+string(filepath.Separator)) {
		return "." + path[len(here):]
	}
	return place
}

// body is an event's body in JSON output. Bytes that are not UTF-8 are also given exactly, in base64.
type body struct {
	Text  string `json:"body"`
	Exact []byte `json:"bodyBase64,omitempty"`
}

func bodyOf(data []byte) body {
	if utf8.Valid(data) {
		return body{Text: string(data)}
	}
	return body{string(data), data}
}

// printJSON writes value as one line. What printable changes can only be inside strings, where its escapes are JSON's.
func printJSON[T any](out io.Writer, value T) error {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(out, printable(line.String()))
	return err
}
