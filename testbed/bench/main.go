// Command bench measures millrace beside its baselines, in one run, and checks each output.
//
//	go run ./testbed/bench                          the rows that need only Go
//	testbed/run hdfs -- go run ./testbed/bench      those and the HDFS rows
//	go run ./testbed/bench -only 'wide/' -runs 1    some of the rows
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// row is one thing to measure. Each file of this package adds its own in init.
type row struct {
	name    string
	against string // the row that its ratios refer to, which is run too
	needs   string // an environment variable of testbed/run, or a program on the PATH
	run     func(*trial) usage
}

var (
	rows []row
	// baselines are programs that this binary becomes when it is run with their name.
	baselines = map[string]func(args []string) error{}

	only    = flag.String("only", "^main/", "a regular expression for the rows to run; . is all of them")
	runs    = flag.Int("runs", 3, "runs of each row, of which the median is shown")
	lines   = flag.Int("lines", 2_000_000, "lines of the main workload; other inputs scale with it")
	list    = flag.Bool("list", false, "list the rows and exit")
	scratch = flag.String("dir", "", "where inputs and outputs go (default: the temporary folder)")
	profile = flag.String("profile", "", "a `folder` for a CPU profile of each run of millrace, named after its row")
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
	results := map[string][]usage{}
	for range *runs {
		for _, r := range chosen {
			used, err := b.try(r)
			if err != nil {
				return fmt.Errorf("%s: %w", r.name, err)
			}
			log.Printf("%-34s %6.2f s wall %6.2f s CPU", r.name, used.wall.Seconds(), used.cpu.Seconds())
			results[r.name] = append(results[r.name], used)
		}
	}
	return report(chosen, results)
}

func choose(wanted *regexp.Regexp) (chosen []row) {
	names := map[string]bool{}
	for _, r := range rows {
		if wanted.MatchString(r.name) {
			names[r.name], names[r.against] = true, true
		}
	}
	for _, r := range rows {
		if _, err := exec.LookPath(r.needs); !names[r.name] {
			continue
		} else if r.needs != "" && os.Getenv(r.needs) == "" && err != nil {
			log.Printf("%-34s not run: it needs %s", r.name, r.needs)
			continue
		}
		chosen = append(chosen, r)
	}
	group := func(r row) string { return strings.SplitN(r.name, "/", 2)[0] }
	slices.SortStableFunc(chosen, func(a, b row) int { return cmp.Compare(group(a), group(b)) })
	return chosen
}

func median(all []usage) usage {
	middle := func(of func(usage) int64) int64 {
		sorted := slices.SortedFunc(slices.Values(all), func(a, b usage) int { return cmp.Compare(of(a), of(b)) })
		return of(sorted[len(sorted)/2])
	}
	return usage{
		wall: time.Duration(middle(func(u usage) int64 { return int64(u.wall) })),
		cpu:  time.Duration(middle(func(u usage) int64 { return int64(u.cpu) })),
		peak: middle(func(u usage) int64 { return u.peak }),
		note: all[len(all)-1].note,
	}
}

func report(chosen []row, results map[string][]usage) error {
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(out, "ROW\tWALL S\tCPU S\tPEAK MiB\tWALL ×\tCPU ×\tPEAK ×\tOF\t")
	for _, r := range chosen {
		own, ratios := median(results[r.name]), "\t\t\t"
		if results[r.against] != nil {
			base := median(results[r.against])
			ratios = fmt.Sprintf("%.2f\t%.2f\t%.2f\t%s", own.wall.Seconds()/base.wall.Seconds(), own.cpu.Seconds()/base.cpu.Seconds(),
				float64(own.peak)/float64(base.peak), r.against)
		}
		_, _ = fmt.Fprintf(out, "%s\t%.2f\t%.2f\t%d\t%s\t%s\n", r.name, own.wall.Seconds(), own.cpu.Seconds(), own.peak>>20, ratios, own.note)
	}
	return out.Flush()
}
