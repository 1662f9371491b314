package parquet

import (
	"io"
	"math/rand/v2"
	"testing"
	"time"

	"millrace/event"
	"millrace/testbed/rig"
	"millrace/testbed/workload"
)

// BenchmarkTenColumns leaves out the scan of each body, which the interceptors have made already.
func BenchmarkTenColumns(b *testing.B) {
	var batch event.Batch
	random := rand.New(rand.NewPCG(1, 2))
	for id := range 100_000 {
		rig.Must(b, batch.CheckJSON(batch.Append(workload.Shape{}.AppendLine(nil, random, id, time.Unix(1709654400, 0)), 0)))
	}
	for b.Loop() {
		staged, rejected := stage(b, Settings{Columns: workload.TenColumns, Int96: true}, &batch)
		if rig.Must(b, finish(io.Discard, staged)); rejected != nil {
			b.Fatal(rejected[0])
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(batch.Events)), "ns/event")
}
