package expr

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"millrace/event"
	"millrace/event/jsonedit"
)

// scope is the event that an expression is looking at.
type scope struct {
	batch *event.Batch
	event *event.Event
}

// field returns the value at path, or the whole body for an empty path. A verbatim one is a json.RawMessage.
func (s *scope) field(path event.Path, verbatim bool) (any, error) {
	if err := s.batch.CheckJSON(s.event); err != nil {
		return nil, err
	}
	var value []byte
	if path.String() == "" {
		value = bytes.TrimSpace(s.batch.Body(s.event))
	} else {
		value = s.batch.Field(s.event, path)
	}
	if verbatim && !event.IsNull(value) {
		return json.RawMessage(value), nil
	}
	return decode(value), nil
}

// header returns the one header that names lists, or all of them.
func (s *scope) header(names []string) any {
	if len(names) == 0 {
		all := map[string]any{} // so that a missing one is nil here too
		for name, value := range s.batch.HeaderMap(s.event) {
			all[name] = value
		}
		return all
	}
	if value, ok := s.batch.Header(s.event, names[0]); ok {
		return string(value)
	}
	return nil
}

// decode turns valid JSON into the language's values.
func decode(value []byte) any {
	if event.IsNull(value) {
		return nil
	}
	switch value[0] {
	case '"':
		return string(event.Text(value))
	case 't', 'f':
		return value[0] == 't'
	case '[':
		list := []any{}
		for _, element := range gjson.ParseBytes(value).ForEach {
			list = append(list, decode([]byte(element.Raw)))
		}
		return list
	case '{':
		object := map[string]any{}
		for key, member := range gjson.ParseBytes(value).ForEach {
			if _, repeated := object[key.Str]; !repeated {
				object[key.Str] = decode([]byte(member.Raw))
			}
		}
		return object
	}
	if bytes.ContainsAny(value, ".eE") {
		f, _ := strconv.ParseFloat(string(value), 64) // out of range is infinity
		return f
	}
	if n, err := strconv.Atoi(string(value)); err == nil {
		return n
	}
	return string(value) // as a float, different ids would be equal
}

func asBool(value any) (bool, error) {
	keep, ok := value.(bool)
	if !ok {
		return false, fmt.Errorf("the result is %v, not true or false", value)
	}
	return keep, nil
}

// asJSON, asText and asMilliseconds return nil for nil.
func asJSON(value any) ([]byte, error) {
	switch v := value.(type) {
	case nil:
		return nil, nil
	case json.RawMessage:
		return v, nil
	case string:
		return jsonedit.AppendString(make([]byte, 0, len(v)+2), v), nil
	case int:
		return strconv.AppendInt(nil, int64(v), 10), nil
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	return bytes.TrimSpace(out.Bytes()), nil
}

func asText(value any) ([]byte, error) {
	if text, ok := value.(string); ok {
		return []byte(text), nil
	}
	encoded, err := asJSON(value)
	return event.Text(encoded), err
}

func asMilliseconds(value any) ([]byte, error) {
	if t, ok := value.(time.Time); ok {
		value = t.UnixMilli()
	}
	text, err := asText(value)
	if text == nil {
		return nil, err
	}
	ms, err := strconv.ParseFloat(string(text), 64)
	if exact := math.Abs(ms) < 1<<53; err != nil || !exact {
		return nil, fmt.Errorf("%.40q is not milliseconds since 1970; parseTime reads a written time", text)
	}
	return strconv.AppendInt(nil, int64(math.Floor(ms)), 10), nil
}
