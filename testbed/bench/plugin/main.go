// Command plugin is the wasm plug-in that the benchmark runs. It reads one field, and drops the events of one page.
package main

import "millrace/interceptor/wasm/guest"

func init() {
	guest.Register(func(s *guest.Setup) guest.Handler {
		page := s.Field("page.page_id")
		return func(e *guest.Event) error {
			if e.Text(page) == "cart" {
				e.Drop()
			}
			return nil
		}
	})
}

func main() {}
