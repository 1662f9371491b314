// Command bench measures millrace beside its baselines, in one run, and checks each output.
//
//	go run ./testbed/bench                          the rows that need only Go
//	testbed/run hdfs -- go run ./testbed/bench      those and the HDFS rows
//	go run ./testbed/bench -only 'wide/' -runs 1    some of the rows
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// row is one thing to measure. Each file of this package adds its own in init.
type row struct {
	name    string
	against string // the row that its ratios refer to, which is run too
	needs   string // environment variables of testbed/run, or programs on the PATH
	peer    bool   // it measures another product, which is slow
	run     func(*trial) usage
}

var (
	rows []row
	// baselines are programs that this binary becomes when it is run with their name.
	baselines = map[string]func(args []string) error{}

	only     = flag.String("only", "^main/", "a regular expression for the rows to run; . is all of them")
	runs     = flag.Int("runs", 3, "runs of each row, of which the median is shown")
	peerRuns = flag.Int("peer-runs", 1, "the most runs of a row that measures a peer")
	jsonFile = flag.String("json", "", "a `file` to save the results in")
	svgFile  = flag.String("chart", "", "an SVG `file` to draw the main job's CPU in")
	lines    = flag.Int("lines", 2_000_000, "lines of the main workload; other inputs scale with it")
	list     = flag.Bool("list", false, "list the rows and exit")
	scratch  = flag.String("dir", "", "where inputs and outputs go (default: the temporary folder)")
	profile  = flag.String("profile", "", "a `folder` for a CPU profile of each run of millrace, named after its row")
)

func main() {
	log.SetFlags(0)
	if len(os.Args) > 1 && baselines[os.Args[1]] != nil {
		if err := baselines[os.Args[1]](os.Args[2:]); err != nil {
			log.Fatal(err)
		}
		return
	}
	flag.Parse()
	if *list {
		for _, r := range rows {
			fmt.Println(r.name)
		}
		return
	}
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	wanted, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	chosen := choose(wanted)
	dir, err := os.MkdirTemp(*scratch, "millrace-bench")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	b := &bench{dir: dir, binary: filepath.Join(dir, "millrace"), inputs: map[shape]*input{}}
	program := "millrace/cmd/millrace"
	if *profile != "" {
		program = "millrace/testbed/bench/profiled"
	}
	build := exec.Command("go", "build", "-o", b.binary, program)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build: %w\n%s", err, out)
	}

	// The rows take turns, so that a slow spell of the machine falls on all of them.
	measured, failed := map[string][]usage{}, map[string]bool{}
	for round := range *runs {
		for _, r := range chosen {
			if failed[r.name] || r.peer && round >= *peerRuns {
				continue
			}
			used, err := b.try(r)
			if err != nil {
				log.Printf("%-34s FAILED: %v", r.name, err)
				failed[r.name] = true
				continue
			}
			log.Printf("%-34s %6.2f s wall %6.2f s CPU", r.name, used.wall.Seconds(), used.cpu.Seconds())
			measured[r.name] = append(measured[r.name], used)
		}
	}
	var all results
	for _, r := range chosen {
		if failed[r.name] {
			err = errors.Join(err, fmt.Errorf("%s failed", r.name))
		} else if measured[r.name] != nil {
			all = append(all, summarize(r, measured[r.name]))
		}
	}
	return errors.Join(err, all.print(), all.save(*jsonFile), all.chart(*svgFile))
}

func absent(need string) bool {
	_, err := exec.LookPath(need)
	return err != nil && os.Getenv(need) == ""
}

func choose(wanted *regexp.Regexp) (chosen []row) {
	names := map[string]bool{}
	for _, r := range rows {
		if wanted.MatchString(r.name) {
			names[r.name], names[r.against] = true, true
		}
	}
	for _, r := range rows {
		if !names[r.name] {
			continue
		} else if slices.ContainsFunc(strings.Fields(r.needs), absent) {
			log.Printf("%-34s not run: it needs %s", r.name, r.needs)
			continue
		}
		chosen = append(chosen, r)
	}
	group := func(r row) string { return strings.SplitN(r.name, "/", 2)[0] }
	slices.SortStableFunc(chosen, func(a, b row) int { return cmp.Compare(group(a), group(b)) })
	return chosen
}
