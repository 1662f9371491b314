// Package guest makes a Go program a plug-in for the wasm interceptor. Call
// Register from an init function, leave main empty, and build with
//
//	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -o plugin.wasm
//
// The agent runs several copies of a plug-in and may replace one at any time,
// so a variable can hold a cache, but not a count.
package guest

import (
	"encoding/binary"
	"errors"
	"fmt"

	"millrace/interceptor/wasm/internal/abi"
)

// Handler is called for each event. An error or a panic rejects the event, and undoes the changes to it.
type Handler func(*Event) error

var (
	prepare func(*Setup) Handler
	handler Handler
	fields  []string // the paths that the agent reads for us
)

// Register sets the function that is called once at start and returns the handler.
func Register(setup func(*Setup) Handler) { prepare = setup }

// Setup is what a plug-in can ask for at start.
type Setup struct {
	config map[string]string
	unread map[string]bool
	err    error
}

// Config returns the value of the key config.NAME. A key that is set and never asked for is an error.
func (s *Setup) Config(name, fallback string) string {
	delete(s.unread, name)
	if value, ok := s.config[name]; ok {
		return value
	}
	return fallback
}

// Errorf refuses the configuration.
func (s *Setup) Errorf(format string, args ...any) {
	s.err = errors.Join(s.err, fmt.Errorf(format, args...))
}

// Field is a place in a JSON body.
type Field int

// Field has the agent find a gjson path in every event, which is far cheaper than parsing the body here.
func (s *Setup) Field(path string) Field {
	fields = append(fields, path)
	return Field(len(fields) - 1)
}

func start(input []byte) []byte {
	s := &Setup{config: map[string]string{}, unread: map[string]bool{}}
	for r := (abi.Reader{Rest: input}); len(r.Rest) > 0; {
		name := string(r.Bytes())
		s.config[name], s.unread[name] = string(r.Bytes()), true
	}
	if prepare == nil {
		return abi.AppendBytes(nil, "the plug-in must call guest.Register from an init function; main is never run")
	}
	handler = prepare(s)
	for name := range s.unread {
		s.Errorf("it has no use for config.%s; correct or remove that key", name)
	}
	if s.err != nil {
		return abi.AppendBytes(nil, s.err.Error())
	}
	reply := abi.AppendBytes(nil, "")
	for _, path := range fields {
		reply = abi.AppendBytes(reply, path)
	}
	return reply
}

// batch appends the reply to a batch.
func batch(reply, input []byte) []byte {
	e := &Event{reply: reply, input: abi.Reader{Rest: input[4:]}, index: -1, values: make([][]byte, 2*len(fields))}
	for len(e.input.Rest) > 0 {
		e.handleRest(input[:4])
	}
	return e.reply
}

// handleRest returns early only after a panic, so that one defer serves the whole batch.
func (e *Event) handleRest(progress []byte) {
	defer func() {
		if value := recover(); value != nil {
			e.add(abi.Reject, "", fmt.Append(nil, "panic: ", value))
		}
	}()
	for len(e.input.Rest) > 0 {
		e.index++
		binary.LittleEndian.PutUint32(progress, uint32(e.index))
		e.body, e.headers = e.input.Bytes(), e.input.Bytes()
		for i := range e.values {
			e.values[i] = e.input.Bytes()
		}
		if err := handler(e); err != nil {
			e.add(abi.Reject, "", []byte(err.Error()))
		}
	}
}
