package main

import (
	"bufio"
	"errors"
	"os"
	"path/filepath"
	"time"
	"unsafe"

	"github.com/tidwall/gjson"

	"millrace/testbed/workload"
)

func init() {
	baselines["bare"] = func(args []string) error { return bareLoop(args[0], args[1]) }
}

// dayNumber counts days in workload.Zone.
func dayNumber(ms int64) int64 { return (ms + 8*3600_000) / 86400_000 }

// bareLoop is the main job at its plainest: gjson's Valid and Get on one goroutine, and no durability.
func bareLoop(in, out string) error {
	f, err := os.Open(in)
	if err != nil {
		return err
	}
	lines, days := bufio.NewScanner(f), map[int64]*bufio.Writer{}
	lines.Buffer(make([]byte, 1<<20), 1<<20)
	for lines.Scan() {
		line := unsafe.String(unsafe.SliceData(lines.Bytes()), len(lines.Bytes()))
		if !gjson.Valid(line) {
			continue
		}
		ms := gjson.Get(line, "ts").Int()
		day := dayNumber(ms)
		if days[day] == nil {
			f, err := os.Create(filepath.Join(out, time.UnixMilli(ms).In(workload.Zone).Format(time.DateOnly)))
			if err != nil {
				return err
			}
			days[day] = bufio.NewWriterSize(f, 1<<20)
		}
		_, _ = days[day].WriteString(line) // Flush reports it
		_ = days[day].WriteByte('\n')
	}
	for _, w := range days {
		err = errors.Join(err, w.Flush())
	}
	return errors.Join(err, lines.Err())
}
