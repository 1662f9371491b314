// Command unruly is a plug-in that does what each event's "do" field says.
package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"millrace/interceptor/wasm/guest"
)

var hoard [][]byte

func init() {
	guest.Register(func(s *guest.Setup) guest.Handler {
		do, with, greeting := s.Field("do"), s.Field("with"), s.Config("greeting", "hello")
		if greeting == "rude" {
			s.Errorf("be polite")
		}
		return func(e *guest.Event) error {
			switch e.Text(do) {
			case "drop":
				e.Drop()
			case "edit":
				e.SetText("said.text", greeting+" "+e.Text(with))
				e.SetJSON("copy", e.JSON(with))
				e.DeleteField("do")
				e.SetHeader("timestamp", "5")
			case "headers":
				e.SetBody([]byte(e.Header("timestamp") + e.Header("file")))
				e.DeleteHeader("file")
			case "refuse":
				e.SetBody(nil)
				return errors.New("no, thanks")
			case "panic":
				hoard[len(hoard)] = nil
			case "exit":
				fmt.Println("goodbye")
				os.Exit(3)
			case "loop":
				for {
				}
			case "sleep":
				time.Sleep(time.Hour)
			case "leak":
				hoard = append(hoard, make([]byte, 4<<20))
			case "hog":
				for {
					hoard = append(hoard, make([]byte, 1<<20))
				}
			case "read":
				_, err := os.ReadFile(e.Text(with))
				e.SetBody(fmt.Append(nil, err != nil, len(os.Environ())))
			}
			return nil
		}
	})
}

func main() {}
