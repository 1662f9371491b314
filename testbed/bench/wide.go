package main

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/simplifiedchinese"

	"millrace/testbed/bed"
	"millrace/testbed/rig"
	"millrace/testbed/workload"
)

const (
	sourceKey = "a1.sources.r1."
	byMinute  = "a1.sinks.k1.hdfs.path = @OUT@/%Y-%m-%d/%H%M"
)

// Inputs that the main job was not tuned to. Most have a quarter of its bytes.
func init() {
	const base, when = "wide/usual", sourceKey + "interceptors.when."
	accessLog := []string{sourceKey + "interceptors = when", when + `regex = \\[([^\\]]+)\\]`, when + "format = dd/MMM/yyyy:HH:mm:ss Z"}
	for _, r := range []row{
		{name: "usual", run: toFolder(quarterShape)},
		{name: "80-byte-lines", run: toFolder(sized(shape{Bytes: 80}))},
		{name: "64-KB-lines", run: toFolder(sized(shape{Bytes: 64_000}))},
		{name: "ts-first", run: toFolder(sized(shape{Time: "first"}))},
		{name: "ts-nested", run: toFolder(sized(shape{Time: "nested"}), when+"field = meta.ts")},
		{name: "non-ascii", run: toFolder(chinese)},
		{name: "half-invalid", run: toFolder(sized(shape{Invalid: 0.5}))},
		{name: "text-with-regex", run: toFolder(sized(shape{Time: "text"}), accessLog...)},
		{name: "2000-files-at-once", run: growingFiles},
		{name: "5000-buckets", run: toFolder(sized(shape{Shuffled: 5000 * time.Minute}), byMinute)},
		{name: "shuffled-month", run: toFolder(sized(shape{Shuffled: 30 * 24 * time.Hour}))},
		{name: "store-nearby", needs: "TESTBED_S3", run: func(t *trial) usage { return t.toS3(quarterShape(), bed.S3Env(t.dir)) }},
		{name: "store-20-ms-away", against: "wide/store-nearby", needs: "TESTBED_S3", run: toFarStore},
		{name: "tiny", run: toFolder(func() shape { return shape{Lines: 10} })},
		{name: "rollCount-10", run: toFolder(func() shape { return shape{Lines: max(*lines/200, 100)} }, "a1.sinks.k1.hdfs.rollCount = 10")},
		{name: "multi-line", run: multiLine},
		{name: "gbk", against: "wide/non-ascii", run: fromGBK},
	} {
		run := r.run
		if r.name = "wide/" + r.name; r.against == "" {
			r.against = base
		}
		r.run = func(t *trial) usage {
			used := run(t)
			return used.noting("%.2f CPU-s per GB, %.2f per million events", used.cpu.Seconds()*1e9/float64(t.in.bytes), used.cpu.Seconds()*1e6/float64(t.in.lines))
		}
		rows = append(rows, r)
	}
}

// sized gives s as many lines as make about a quarter of the main job's bytes.
func sized(s shape) func() shape {
	return func() shape {
		if s.Lines = *lines / 4; s.Bytes > 0 {
			s.Lines = max(s.Lines*570/s.Bytes, 1)
		}
		return s
	}
}

var chinese = sized(shape{Bytes: 570, Chinese: true})

// rewritten saves the input with each line changed, and returns the key that reads that copy instead.
func (t *trial) rewritten(change func(line []byte) []byte) string {
	var text []byte
	for _, line := range t.lines() {
		text = append(append(text, change(line)...), '\n')
	}
	must(os.WriteFile(filepath.Join(t.dir, "changed.log"), text, 0o644))
	return sourceKey + "filegroups.f1 = @DIR@/changed.log"
}

func fromGBK(t *trial) usage {
	t.read(chinese())
	encoder := encoding.ReplaceUnsupported(simplifiedchinese.GBK.NewEncoder())
	used := t.once(rig.MainJob, sourceKey+"inputCharset = GBK", t.rewritten(func(line []byte) []byte {
		line, err := encoder.Bytes(line)
		must(err)
		return line
	}))
	t.verify()
	return used
}

// multiLine spreads each record over several lines, none of which is valid alone.
func multiLine(t *trial) usage {
	t.read(quarterShape())
	spread := func(line []byte) []byte { return bytes.ReplaceAll(line, []byte("},"), []byte("},\n  ")) }
	used := t.once(rig.MainJob, sourceKey+`multiline.start = ^\\{`, t.rewritten(spread))
	want := workload.Days{}
	t.eachValid(spread, func(day string, record []byte) {
		for line := range bytes.SplitSeq(record, []byte("\n")) {
			want.Add(day, line)
		}
	})
	t.verifyAs(want)
	return used
}

// growingFiles appends to each file in turn while the agent runs. A second run takes what the first had yet to read.
func growingFiles(t *trial) usage {
	t.read(quarterShape())
	all, config := t.lines(), []string{rig.MainJob, sourceKey + "filegroups.f1 = @DIR@/live.*"}
	p := t.start(t.agent(config))
	p.untilLogged("msg=started")
	files := make([]*os.File, 2000)
	for i := range files {
		var err error
		files[i], err = os.CreateTemp(t.dir, "live.")
		must(err)
	}
	for i, line := range all {
		_, err := files[i%len(files)].Write(append(bytes.Clone(line), '\n'))
		must(err)
	}
	var err error
	for _, f := range files {
		err = errors.Join(err, f.Close())
	}
	must(err)
	first, rest := p.stop(), t.once(config...)
	t.verify()
	return usage{wall: first.wall + rest.wall, cpu: first.cpu + rest.cpu, peak: max(first.peak, rest.peak)}
}

func toFarStore(t *trial) usage {
	proxy, err := rig.NewProxy(strings.TrimPrefix(os.Getenv("TESTBED_S3"), "http://"), delayed, delayed)
	must(err)
	defer proxy.Close()
	return t.toS3(quarterShape(), append(bed.S3Env(t.dir), "AWS_ENDPOINT_URL_S3=http://"+proxy.Address))
}
