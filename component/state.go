package component

import (
	"encoding/json"
	"fmt"
	"strings"

	"millrace/event"
)

// Put returns the change that stores record, a plain struct, as JSON under key.
func Put[T any](key string, record T) event.Change {
	value, err := json.Marshal(record)
	if err != nil {
		panic(err) // a fault in T, not in the data
	}
	return event.Change{Key: key, Value: value}
}

// Get decodes what Put stored under key. A missing key gives the zero value.
func Get[T any](state map[string][]byte, key string) (record T, err error) {
	if value, ok := state[key]; ok {
		if err := json.Unmarshal(value, &record); err != nil {
			return record, fmt.Errorf("ledger entry %q: %w", key, err)
		}
	}
	return record, nil
}

// Records decodes what is stored under the keys that start with prefix, by the rest of the key.
func Records[T any](state map[string][]byte, prefix string) (map[string]*T, error) {
	records := map[string]*T{}
	for key := range state {
		if name, ok := strings.CutPrefix(key, prefix); ok {
			record, err := Get[T](state, key)
			if err != nil {
				return nil, err
			}
			records[name] = &record
		}
	}
	return records, nil
}
