package guest

import "millrace/interceptor/wasm/internal/abi"

// Event is the event that a Handler is given. It reads as it came, whatever has been
// set since. It, and the slices that it returns, are valid until the handler returns.
type Event struct {
	body, headers []byte
	values        [][]byte // for each field, its JSON and its text

	index int
	input abi.Reader
	reply []byte
}

// Body returns the body.
func (e *Event) Body() []byte { return e.body }

// Header returns a header's value, or "". The event's time is "timestamp", in milliseconds.
func (e *Event) Header(name string) string {
	for r := (abi.Reader{Rest: e.headers}); len(r.Rest) > 0; {
		if key, value := r.Bytes(), r.Bytes(); string(key) == name {
			return string(value)
		}
	}
	return ""
}

// JSON returns a field as it is written. It is empty if the field is missing or the body is not JSON.
func (e *Event) JSON(f Field) []byte { return e.values[2*f] }

// Text returns a string field's content, "" for null, and any other value as it is written.
func (e *Event) Text(f Field) string { return string(e.values[2*f+1]) }

// Drop filters the event out.
func (e *Event) Drop() { e.add(abi.Drop, "", nil) }

// SetBody replaces the body.
func (e *Event) SetBody(body []byte) { e.add(abi.SetBody, "", body) }

// SetHeader sets a header.
func (e *Event) SetHeader(name, value string) { e.add(abi.SetHeader, name, []byte(value)) }

// DeleteHeader removes a header.
func (e *Event) DeleteHeader(name string) { e.add(abi.DeleteHeader, name, nil) }

// SetText makes a string of the JSON field at path, such as user.name. The rest of the body stays as it is.
func (e *Event) SetText(path, text string) { e.add(abi.SetText, path, []byte(text)) }

// SetJSON is SetText for any value, given as JSON.
func (e *Event) SetJSON(path string, value []byte) { e.add(abi.SetJSON, path, value) }

// DeleteField removes the JSON field at path.
func (e *Event) DeleteField(path string) { e.add(abi.DeleteField, path, nil) }

func (e *Event) add(op abi.Op, name string, value []byte) {
	e.reply = abi.AppendBytes(abi.AppendBytes(abi.AppendUint(abi.AppendUint(e.reply, e.index), int(op)), name), value)
}
