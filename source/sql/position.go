package sql

import (
	"fmt"
	"math"
	"net/url"
	"strings"
	"time"

	"millrace/component"
	"millrace/internal/database"
)

// position is the ledger's record of how far a table has been read.
type position struct {
	Strategy string `json:"strategy"`

	Day day `json:"day,omitzero"` // that the last snapshot is filed under

	Column  string   `json:"column,omitempty"`
	Kind    string   `json:"kind,omitempty"` // of the column's ordinals
	Key     string   `json:"key,omitempty"`
	Floor   int64    `json:"floor"`
	Sighted sighting `json:"sighted,omitzero"`
	Crowded bool     `json:"crowded,omitempty"` // the last pass stopped at maxRecentRows
}

// sighting says that the column had reached a value between two times.
type sighting struct {
	Value    int64     `json:"value"`
	Asked    time.Time `json:"asked"`
	Answered time.Time `json:"answered"`
}

func (r *reader) prefix() string      { return url.PathEscape(r.name) + "/" }
func (r *reader) positionKey() string { return r.prefix() + "position" }

// loadPosition refuses a position that the options would misread.
func (r *reader) loadPosition(state map[string][]byte) (position, error) {
	own := position{Strategy: r.strategy}
	if r.strategy != full {
		own.Column, own.Key, own.Floor = strings.ToLower(r.column), strings.ToLower(strings.Join(r.key, " ")), math.MinInt64
	}
	stored, err := component.Get[position](state, r.positionKey())
	if err != nil || stored.Strategy == "" {
		return own, err
	}
	if stored.Strategy != own.Strategy || stored.Column != own.Column || stored.Key != own.Key {
		return own, component.WithRemedy(fmt.Errorf("the position of %s is for strategy = %s, column = %q and key = %q", r.name, stored.Strategy, stored.Column, stored.Key),
			"set those again, or "+startOver)
	}
	return stored, nil
}

const startOver = "set a new name to read the table from the start"

// The kinds of ordinal. Those of different kinds cannot be compared.
const (
	number    = "number"
	instant   = "instant"
	localTime = "local time"
)

func kindOf(c database.Column) string {
	switch {
	case c.IsInstant():
		return instant
	case c.IsTime():
		return localTime
	}
	return number
}
