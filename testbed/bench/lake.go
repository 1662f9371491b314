package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/tidwall/gjson"

	"millrace/testbed/bed"
	"millrace/testbed/rig"
	"millrace/testbed/workload"
)

func init() {
	rows = append(rows,
		row{name: "format/parquet-10-columns", against: "main/folder", run: toParquet},
		row{name: "format/parquet-default-columns", against: "main/folder", run: toFolder(mainShape, rig.Parquet)},
		row{name: "store/s3", against: "main/folder", needs: "TESTBED_S3", run: func(t *trial) usage { return t.toS3(mainShape(), bed.S3Env(t.dir)) }},
	)
}

func toParquet(t *trial) usage {
	t.read(mainShape())
	used := t.once(rig.MainJob, rig.Parquet, "a1.sinks.k1.hdfs.parquet.columns = "+workload.TenColumns)
	t.verifyColumns()
	used.note = fmt.Sprintf("%.0f events per CPU-second, %d MB out", float64(t.in.days.Total().Lines)/used.cpu.Seconds(), t.stored()/1e6)
	return used
}

// verifyColumns is verify for three of the ten columns.
func (t *trial) verifyColumns() {
	type sampled struct {
		ID   int64  `parquet:"id,optional"`
		UID  int64  `parquet:"uid,optional"`
		Item string `parquet:"item,optional"`
	}
	want, got := workload.Days{}, workload.Days{}
	t.eachValid(nil, func(day string, line []byte) {
		v := gjson.GetManyBytes(line, "id", "common.uid", "page.item")
		want.Add(day, fmt.Append(nil, sampled{v[0].Int(), v[1].Int(), v[2].Str}))
	})
	files, err := filepath.Glob(t.out + "/*/*.parquet")
	must(err)
	for _, file := range files {
		rows, err := parquet.ReadFile[sampled](file)
		must(err)
		for _, r := range rows {
			got.Add(filepath.Base(filepath.Dir(file)), fmt.Append(nil, r))
		}
	}
	expectDays(got, want)
}

func (t *trial) toS3(in shape, env []string) usage {
	t.read(in)
	place := fmt.Sprintf("%s/bench-%d", os.Getenv("TESTBED_S3_BUCKET"), time.Now().UnixNano())
	t.root = "s3a://" + place
	agent := t.agent([]string{rig.MainJob}, "--once")
	agent.Env = append(agent.Env, env...)
	used := t.start(agent).wait()
	mustRun(ctl("s3", "rclone", "move", "s3:"+place, t.out))
	t.verify()
	return used
}
