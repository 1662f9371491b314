package guest

import (
	"strings"
	"testing"
)

// The messages are spelt out from the ABI's description, so that the two sides cannot drift from it together.
func TestWireFormat(t *testing.T) {
	wire := strings.NewReplacer("0:", "\x00\x00\x00\x00", "1:", "\x01\x00\x00\x00", "2:", "\x02\x00\x00\x00", "3:", "\x03\x00\x00\x00",
		"4:", "\x04\x00\x00\x00", "8:", "\x08\x00\x00\x00", "A:", "\x0a\x00\x00\x00", "~", "").Replace
	Register(nil)
	if reply := string(start(nil)); !strings.Contains(reply, "must call guest.Register") {
		t.Errorf("with nothing registered: %q", reply)
	}
	fields = nil
	Register(func(s *Setup) Handler {
		field := s.Field(s.Config("f", ""))
		return func(e *Event) error {
			if len(e.Body()) == 0 {
				panic("x")
			}
			e.SetHeader(e.Header("h"), e.Text(field)+string(e.JSON(field)))
			return nil
		}
	})
	if reply := string(start([]byte(wire("1:f~2:id")))); reply != wire("0:~2:id") {
		t.Errorf("start: %q", reply)
	}
	input := []byte(wire("0:" + "~0:0:0:0:" + `~1:b~A:1:h1:v~3:"t"1:t`))
	if reply := string(batch(nil, input)); reply != wire("0:2:0:8:panic: x"+`~1:4:1:v4:t"t"`) || string(input[:4]) != wire("1:") {
		t.Errorf("batch: %q, with progress %q", reply, input[:4])
	}
}
