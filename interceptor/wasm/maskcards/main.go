// Command maskcards is a wasm plug-in that hides payment card numbers in one
// field. Other long numbers, such as order ids, mostly fail the Luhn check and stay.
//
//	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -o maskcards.wasm
package main

import "millrace/interceptor/wasm/guest"

func init() {
	guest.Register(func(s *guest.Setup) guest.Handler {
		path := s.Config("field", "message")
		field := s.Field(path)
		return func(e *guest.Event) error {
			if text := []byte(e.Text(field)); maskCards(text) {
				e.SetText(path, string(text))
			}
			return nil
		}
	})
}

func main() {}

// maskCards stars all but the last four digits of each card number, which may be in groups.
func maskCards(text []byte) (found bool) {
	isDigit := func(i int) bool { return 0 <= i && i < len(text) && text[i]-'0' <= 9 }
	for start := range text {
		if !isDigit(start) || isDigit(start-1) {
			continue
		}
		var digits, card []int
		for i := start; len(digits) < 19 && isDigit(i); i++ {
			if digits = append(digits, i); isDigit(i + 1) {
				continue
			}
			if len(digits) >= 13 && luhn(text, digits) {
				card = digits
			}
			if i+1 < len(text) && (text[i+1] == ' ' || text[i+1] == '-') {
				i++
			}
		}
		for _, i := range card[:max(0, len(card)-4)] {
			text[i], found = '*', true
		}
	}
	return found
}

func luhn(text []byte, digits []int) bool {
	sum := 0
	for n, i := range digits {
		d := int(text[i]-'0') << ((len(digits) - 1 - n) % 2)
		sum += d/10 + d%10
	}
	return sum%10 == 0
}
