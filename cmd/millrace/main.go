// Command millrace is the log-collection agent. A custom build is this file with one more import.
package main

import (
	"millrace/cmd"
	_ "millrace/cmd/builtin"
)

func main() { cmd.Main() }
