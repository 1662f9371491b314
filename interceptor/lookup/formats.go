package lookup

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"millrace/event/jsonedit"
)

// addRow takes a row's key and the JSON of its other wanted columns.
type addRow func(line int, key string, values [][]byte) error

// parseTable reads CSV or JSON Lines, whichever data is.
func parseTable(data []byte, charset encoding.Encoding, wanted selection) (map[string]row, error) {
	var decoder transform.Transformer = charset.NewDecoder()
	if charset == unicode.UTF8 {
		decoder = transform.Nop // its own would hide bad bytes
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(decoder), data)
	if err != nil || !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return nil, errors.New("it is not text in UTF-8; save it as CSV UTF-8, or set file.charset")
	}
	data = bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	rows := map[string]row{}
	add := func(line int, key string, values [][]byte) error {
		if rows[key] = rows[key].with(values); rows[key].ambiguous {
			return fmt.Errorf("line %d: an earlier row has the key %.100q too, with other values; keep one of them", line, key)
		}
		return nil
	}
	switch text := bytes.TrimSpace(data); {
	case len(text) == 0:
		return nil, errors.New("it is empty")
	case text[0] == '{' || text[0] == '[' && text[len(text)-1] == ']':
		return rows, parseJSONLines(data, wanted, add)
	}
	return rows, parseCSV(data, wanted, add)
}

// A spreadsheet may have a title and notes above its header, but not many.
const maxRowsAboveHeader = 20

// parseCSV makes every value a string, and an empty cell null.
func parseCSV(data []byte, wanted selection, add addRow) error {
	r, header, err := findHeader(data, wanted)
	if err != nil {
		return err
	}
	places, _ := wanted.locate(header)
	for _, place := range places {
		if slices.Contains(header[place+1:], header[place]) {
			return fmt.Errorf("two columns are named %q; rename one", header[place])
		}
	}
	for {
		cells, err := readCells(r)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%w; put a value that has a quote in quotes, and double its own", err)
		}
		line, _ := r.FieldPos(0)
		switch {
		case isBlank(cells) || slices.Equal(cells, header):
			continue
		case len(cells) <= slices.Max(places) || !isBlank(cells[min(len(cells), len(header)):]):
			return fmt.Errorf("line %d has %d values and the header has %d; complete or remove the line, and put a value that has a %q in quotes",
				line, len(cells), len(header), r.Comma)
		case cells[places[0]] == "":
			return fmt.Errorf("line %d has no %s; fill it in, or remove the line", line, header[places[0]])
		}
		values := make([][]byte, len(places)-1)
		for i, place := range places[1:] {
			if values[i] = []byte("null"); cells[place] != "" {
				values[i] = jsonedit.AppendString(nil, cells[place])
			}
		}
		key := cells[places[0]]
		err = add(line, key, values)
		// Data frames write the whole number 11 as 11.0. The text stays a key too, since it may be a version.
		if whole, zeros, _ := strings.Cut(key, "."); err == nil && zeros != "" && strings.Trim(zeros, "0") == "" && json.Valid([]byte(key)) {
			err = add(line, whole, values)
		}
		if err != nil {
			return err
		}
	}
}

// findHeader returns the first row that names the wanted columns, and a reader that is just past it.
// The delimiter is the one that gives such a row, so nothing is guessed.
func findHeader(data []byte, wanted selection) (*csv.Reader, []string, error) {
	var widest []string
	for _, delimiter := range ",;\t|" {
		r := csv.NewReader(bytes.NewReader(data))
		r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = delimiter, -1, delimiter != '\t'
		for range maxRowsAboveHeader {
			cells, _ := readCells(r) // what cannot be read is not the header
			if _, err := wanted.locate(cells); err == nil {
				return r, cells, nil
			} else if len(cells) > len(widest) {
				widest = cells
			}
		}
	}
	_, err := wanted.locate(widest)
	return nil, nil, err
}

func readCells(r *csv.Reader) ([]string, error) {
	cells, err := r.Read()
	if err != nil {
		return nil, err
	}
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	return cells, nil
}

func isBlank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
}

// parseJSONLines keeps each value as it is written. A column that a row lacks is null.
func parseJSONLines(data []byte, wanted selection, add addRow) error {
	type object = map[string]json.RawMessage
	each := func(use func(line int, row object) error) error {
		line := 0
		for text := range bytes.Lines(data) {
			var row object
			if line++; len(bytes.TrimSpace(text)) == 0 {
				continue
			} else if json.Unmarshal(text, &row) != nil {
				return fmt.Errorf("line %d is not a JSON object; write one whole object on each line", line)
			} else if err := use(line, row); err != nil {
				return err
			}
		}
		return nil
	}
	all := object{}
	if err := each(func(_ int, row object) error { maps.Copy(all, row); return nil }); err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(all))
	places, err := wanted.locate(names)
	if err != nil {
		return err
	}
	return each(func(line int, row object) error {
		key, ok := keyOf(row[names[places[0]]])
		if !ok {
			return fmt.Errorf("line %d has no text or number under %q; add one, or remove the line", line, names[places[0]])
		}
		values := make([][]byte, len(places)-1)
		for i, place := range places[1:] {
			if values[i] = row[names[place]]; values[i] == nil {
				values[i] = []byte("null")
			}
		}
		return add(line, string(key), values)
	})
}
