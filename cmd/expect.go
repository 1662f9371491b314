package cmd

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
)

// result is one line of the output of `millrace test`, decoded.
type result = map[string]any

// expectations compares results with those in a file, in order.
type expectations struct {
	path         string
	wanted       []result
	out          io.Writer
	seen, failed int
}

func readExpectations(path string, out io.Writer) (*expectations, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	x := &expectations{path: path, out: out}
	err = eachLine(file, func(_ int, line []byte) error {
		var want result
		if len(bytes.TrimSpace(line)) == 0 {
			return nil
		} else if json.Unmarshal(line, &want) != nil || len(want) == 0 {
			return errors.New("expected a JSON object, as `millrace test` prints")
		}
		x.wanted = append(x.wanted, want)
		return nil
	})
	if err == nil && len(x.wanted) == 0 {
		err = errors.New("it holds no results; make it by running `millrace test` without --expect")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return x, nil
}

func (x *expectations) compare(line outcomeLine) error {
	if x.seen++; x.seen > len(x.wanted) {
		return nil // verdict reports it
	}
	var got result
	encoded, err := json.Marshal(line)
	if err := cmp.Or(err, json.Unmarshal(encoded, &got)); err != nil {
		return err
	}
	var report strings.Builder
	want := x.wanted[x.seen-1]
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if !reflect.DeepEqual(got[key], want[key]) {
			fmt.Fprintf(&report, "line %d: %s\n  want %s  got  %s", line.Line, printable(key), oneLine(want[key]), oneLine(got[key]))
		}
	}
	if report.Len() > 0 {
		x.failed++
	}
	_, err = io.WriteString(x.out, report.String())
	return err
}

func oneLine(decoded any) string {
	var text strings.Builder
	_ = printJSON(&text, decoded) // what came from JSON goes back into it
	return text.String()
}

func (x *expectations) verdict() error {
	switch {
	case x.seen != len(x.wanted):
		return fmt.Errorf("the sample gave %d results, and %s holds %d", x.seen, x.path, len(x.wanted))
	case x.failed > 0:
		return fmt.Errorf("%d of %d results differ from %s; if the change is meant, make that file again", x.failed, x.seen, x.path)
	}
	_, err := fmt.Fprintf(x.out, "All %d results are as expected.\n", x.seen)
	return err
}
