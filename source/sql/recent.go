package sql

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"millrace/component"
	"millrace/event"
)

type digest [16]byte

func (d digest) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, d[:]), nil }

func (d *digest) UnmarshalText(text []byte) error {
	if hex.DecodedLen(len(text)) != len(d) {
		return hex.ErrLength
	}
	_, err := hex.Decode(d[:], text)
	return err
}

// rowID is a row with one value of the column.
type rowID struct {
	ordinal int64
	key     digest
}

type recentRow struct {
	content digest
	pass    int // the last that met it
}

// recent is the delivered rows that are not below the floor.
type recent struct {
	prefix string
	rows   map[rowID]recentRow
	floor  int64 // no row is below it
	text   []byte
}

func loadRecent(state map[string][]byte, prefix string, floor int64) (recent, error) {
	r := recent{prefix: prefix, rows: map[rowID]recentRow{}, floor: floor}
	stored, err := component.Records[digest](state, prefix)
	for name, content := range stored {
		var id rowID
		ordinal, key, _ := strings.Cut(name, "/")
		if id.ordinal, err = strconv.ParseInt(ordinal, 10, 64); err == nil {
			err = id.key.UnmarshalText([]byte(key))
		}
		if err != nil {
			return r, fmt.Errorf("ledger entry %q: %w", prefix+name, err)
		}
		r.rows[id] = recentRow{content: *content}
	}
	return r, err
}

func (r *recent) key(id rowID) string { return fmt.Sprintf("%s%d/%x", r.prefix, id.ordinal, id.key[:]) }

// digests returns those of p.row's key and content.
func (r *recent) digests(p *pass) (key, content digest) {
	r.text = r.text[:0]
	for _, at := range p.keyAt {
		r.text = append(append(r.text, p.row[at]...), ',')
	}
	keyEnd := len(r.text)
	for _, value := range p.row {
		r.text = append(append(r.text, value...), ',')
	}
	ofKey, ofContent := sha256.Sum256(r.text[:keyEnd]), sha256.Sum256(r.text[keyEnd:])
	return digest(ofKey[:]), digest(ofContent[:])
}

// remember adds a row or replaces it, in b's position too.
func (r *recent) remember(b *event.Batch, id rowID, row recentRow) {
	r.rows[id] = row
	b.Position = append(b.Position, component.Put(r.key(id), row.content))
}

// forgetBelow drops the rows under a new floor, in b's position too.
func (r *recent) forgetBelow(b *event.Batch, floor int64) {
	if floor == r.floor {
		return
	}
	r.floor = floor
	for id := range r.rows {
		if id.ordinal < floor {
			delete(r.rows, id)
			b.Position = append(b.Position, event.Change{Key: r.key(id)})
		}
	}
}
