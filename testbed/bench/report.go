package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"text/tabwriter"
)

// result is the median of a row's runs.
type result struct {
	Row     string  `json:"row"`
	Against string  `json:"against,omitempty"`
	Runs    int     `json:"runs"`
	Wall    float64 `json:"wallSeconds"`
	CPU     float64 `json:"cpuSeconds"`
	Peak    float64 `json:"peakMiB"`
	Note    string  `json:"note,omitempty"`
}

type results []result

func summarize(r row, all []usage) result {
	median := func(of func(usage) float64) float64 {
		var values []float64
		for _, u := range all {
			values = append(values, of(u))
		}
		slices.Sort(values)
		return values[len(values)/2]
	}
	cpu := median(func(u usage) float64 { return u.cpu.Seconds() })
	return result{
		Row: r.name, Against: r.against, Runs: len(all), CPU: cpu,
		Wall: median(func(u usage) float64 { return u.wall.Seconds() }),
		Peak: median(func(u usage) float64 { return float64(u.peak) / (1 << 20) }),
		Note: all[slices.IndexFunc(all, func(u usage) bool { return u.cpu.Seconds() == cpu })].note,
	}
}

func (all results) find(name string) (result, bool) {
	if i := slices.IndexFunc(all, func(r result) bool { return r.Row == name }); i >= 0 {
		return all[i], true
	}
	return result{}, false
}

func (all results) print() error {
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(out, "ROW\tWALL S\tCPU S\tPEAK MiB\tWALL ×\tCPU ×\tPEAK ×\tOF\t")
	for _, r := range all {
		ratios := "\t\t\t"
		if base, ok := all.find(r.Against); ok {
			ratios = fmt.Sprintf("%.2f\t%.2f\t%.2f\t%s", r.Wall/base.Wall, r.CPU/base.CPU, r.Peak/base.Peak, r.Against)
		}
		_, _ = fmt.Fprintf(out, "%s\t%.2f\t%.2f\t%.0f\t%s\t%s\n", r.Row, r.Wall, r.CPU, r.Peak, ratios, r.Note)
	}
	return out.Flush()
}

func (all results) save(path string) error {
	if path == "" {
		return nil
	}
	text, err := json.MarshalIndent(all, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}
