package seglog

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"millrace/component"
	"millrace/event"
)

// Place is a point in the log: how many bytes and events lie before it.
type Place struct {
	Bytes  int64 `json:"bytes"`
	Events int64 `json:"events"`
}

// Segment is the ledger's record of one file.
type Segment struct {
	Number  int64     `json:"number"`
	Dir     string    `json:"dir,omitempty"` // empty for the log's home, which moves with the state directory
	From    Place     `json:"from"`
	To      Place     `json:"to"`
	Started time.Time `json:"started"`
	Written time.Time `json:"written"`
}

// Head is the end of the log. Segments before Number are closed for good.
type Head struct {
	Number int64 `json:"number"`
	Place
}

// Index is what the ledger knows of a log.
type Index struct {
	Head     Head
	Segments []Segment // oldest first
}

const (
	headKey       = "head"
	segmentPrefix = "segment/"
	extension     = ".events"
)

// LoadIndex decodes a log's state.
func LoadIndex(state map[string][]byte) (index Index, err error) {
	if index.Head, err = component.Get[Head](state, headKey); err != nil {
		return index, err
	}
	segments, err := component.Records[Segment](state, segmentPrefix)
	for _, name := range slices.Sorted(maps.Keys(segments)) {
		index.Segments = append(index.Segments, *segments[name])
	}
	return index, err
}

func (s Segment) name() string { return fmt.Sprintf("%012d", s.Number) }
func (s Segment) key() string  { return segmentPrefix + s.name() }

// Size is the segment's recorded length.
func (s Segment) Size() int64 { return s.To.Bytes - s.From.Bytes }

// Path returns the segment's file, for a log whose home is the given folder.
func (s Segment) Path(home string) string {
	if s.Dir != "" {
		home = s.Dir
	}
	return filepath.Join(home, s.name()+extension)
}

// Forget returns the change that takes a closed segment out of the log.
func (s Segment) Forget() event.Change { return event.Change{Key: s.key()} }
