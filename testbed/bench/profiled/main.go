// Command profiled is millrace with a CPU profile, which it writes to the file that BENCH_PROFILE names.
package main

import (
	"log"
	"os"
	"runtime/pprof"

	"millrace/cmd"
	_ "millrace/cmd/builtin"
)

func main() {
	file, err := os.Create(os.Getenv("BENCH_PROFILE"))
	if err == nil {
		err = pprof.StartCPUProfile(file)
	}
	if err != nil {
		log.Fatal(err)
	}
	defer pprof.StopCPUProfile()
	cmd.Main()
}
