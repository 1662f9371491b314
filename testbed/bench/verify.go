package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/tidwall/gjson"

	"millrace/testbed/formats"
	"millrace/testbed/workload"
)

func expect[T comparable](got, want T) {
	if got != want {
		must(fmt.Errorf("wrong output: got %v, want %v", got, want))
	}
}

func expectDays(got, want workload.Days) {
	if !maps.Equal(got, want) {
		must(fmt.Errorf("wrong output:\n got %v\nwant %v", got, want))
	}
}

// verify fails the trial unless out holds each valid line of the input once, in its own day.
func (t *trial) verify() { t.verifyAs(t.in.days) }

func (t *trial) verifyAs(want workload.Days) {
	got, err := workload.Read(t.out)
	must(err)
	expectDays(got, want)
}

// verifyBodies is verifyAs for files of any format. body takes the event's body from a record.
func (t *trial) verifyBodies(want workload.Days, body func(record []byte) []byte) {
	files, err := filepath.Glob(filepath.Join(t.out, "*", "*"))
	must(err)
	got := workload.Days{}
	for _, file := range files {
		data, err := os.ReadFile(file)
		must(err)
		records, err := formats.Bodies(file, data)
		must(err)
		for _, record := range records {
			got.Add(filepath.Base(filepath.Dir(file)), body(record))
		}
	}
	expectDays(got, want)
}

func whole(record []byte) []byte { return record }

// expected returns the digests of the input's valid lines after a change, which may be nil.
func (t *trial) expected(change func([]byte) []byte) workload.Days {
	if change == nil {
		return t.in.days
	}
	days := workload.Days{}
	t.eachValid(change, days.Add)
	return days
}

// eachValid calls use for each valid line of the input, after a change, which may be nil or drop the line.
func (t *trial) eachValid(change func([]byte) []byte, use func(day string, line []byte)) {
	must(workload.EachLine(t.in.dir, func(_ string, line []byte) {
		if !gjson.ValidBytes(line) {
			return
		}
		day := dayOf(line)
		if change != nil {
			line = change(line)
		}
		if line != nil {
			use(day, line)
		}
	}))
}

func dayOf(line []byte) string {
	return time.UnixMilli(gjson.GetBytes(line, "ts").Int()).In(workload.Zone).Format(time.DateOnly)
}
