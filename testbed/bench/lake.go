package main

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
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
		row{name: "store/s3", against: "main/folder", needs: "TESTBED_S3", run: toS3},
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
	add := func(days workload.Days, day string, r sampled) {
		digest := days[day]
		digest.Add(fmt.Append(nil, r))
		days[day] = digest
	}
	want, got := workload.Days{}, workload.Days{}
	must(workload.EachLine(t.in.dir, func(_ string, line []byte) {
		if gjson.ValidBytes(line) {
			v := gjson.GetManyBytes(line, "ts", "id", "common.uid", "page.item")
			add(want, time.UnixMilli(v[0].Int()).In(workload.Zone).Format(time.DateOnly), sampled{v[1].Int(), v[2].Int(), v[3].Str})
		}
	}))
	files, err := filepath.Glob(t.out + "/*/*.parquet")
	must(err)
	for _, file := range files {
		rows, err := parquet.ReadFile[sampled](file)
		must(err)
		for _, r := range rows {
			add(got, filepath.Base(filepath.Dir(file)), r)
		}
	}
	if !maps.Equal(got, want) {
		must(fmt.Errorf("wrong output:\n got %v\nwant %v", got, want))
	}
}

func toS3(t *trial) usage {
	t.read(mainShape())
	place := fmt.Sprintf("%s/bench-%d", os.Getenv("TESTBED_S3_BUCKET"), time.Now().UnixNano())
	t.root = "s3a://" + place
	agent := t.agent([]string{rig.MainJob}, "--once")
	agent.Env = append(agent.Env, bed.S3Env(t.dir)...)
	used := t.start(agent).wait()
	t.start(exec.Command(os.Getenv("TESTBED_CTL"), "s3", "rclone", "move", "s3:"+place, t.out)).wait()
	t.verify()
	return used
}
