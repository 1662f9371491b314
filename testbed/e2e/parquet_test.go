package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"millrace/testbed/rig"
)

const columnsKey = "a1.sinks.k1.hdfs.parquet.columns = "

func TestParquetKills(t *testing.T) {
	h := host(t, rig.Parquet, "a1.sinks.k1.hdfs.rollCount = 1500")
	killWhileWriting(t, h, 8)
	h.Check(h.Out)
}

func TestStagedParquetOutlivesItsColumns(t *testing.T) {
	h := host(t, rig.Parquet, "a1.sinks.k1.hdfs.codeC = zstd")
	h.Log("app.log", 100)
	d := h.Start()
	d.AwaitStaged(100)
	d.Kill()
	h.Configure(job(rig.Parquet, columnsKey+"id int, page struct<ts:int>, body string from $body")...).Log("app.log", 100)
	d = h.Start()
	d.AwaitStaged(200) // with those that it recovered
	d.Kill()
	h.Configure(job(rig.Gzip)...).Log("app.log", 100)
	h.Once()
	h.Check(h.Out)
	equal(t, "Parquet files", strings.Count(strings.Join(rig.Files(t, h.Out), " "), ".parquet"), 4)
}

func TestParquetRejectsWhatDoesNotFit(t *testing.T) {
	h := host(t, rig.Parquet, columnsKey+"id int, body binary from $body")
	h.Log("app.log", 10)
	h.Append("app.log", `{"id":1.5,"ts":1600000000000}`+"\n") // alone in its day, which gets no file
	h.Log("app.log", 10)
	h.Once()
	h.Check(h.Out)
	out, err := h.Run("rejects", "--state-dir", h.State)
	rig.Must(t, err)
	rig.Contains(t, out, "column_mismatch", "id (int) would be rounded", `\"id\":1.5`)
	equal(t, "rejects", len(rejects(t, h)), 1)
}

// propose runs millrace schema on a file, and returns the sink's keys and the DDL.
func propose(t *testing.T, h *rig.Host, file string, flags ...string) (keys, ddl string) {
	out, err := h.Run(append([]string{"schema", file}, flags...)...)
	rig.Must(t, err)
	keys, ddl, _ = strings.Cut(out, "\n\n")
	return keys, ddl
}

func TestProposedColumnsFindOddKeys(t *testing.T) {
	h := host(t)
	h.Append("app.log", `{"ts":1709654400000,"a.b":1,"${env:HOME}":2,"\u001b[2J\n":3,"x`+"`"+`); DROP--":4,"dt":5,"c\\d #e":6,"":7}`+"\n")
	keys, ddl := propose(t, h, h.Path("app.log"))
	equal(t, "statements", strings.Count(ddl, ";"), 1)
	equal(t, "escape characters", strings.Contains(keys+ddl, "\x1b"), false)
	h.Configure(job(keys)...).Once()
	f, err := os.Open(filepath.Join(h.Out, rig.Files(t, h.Out)[0]))
	rig.Must(t, err)
	defer func() { _ = f.Close() }()
	rows := make([]parquet.Row, 1)
	n, _ := parquet.NewReader(f).ReadRows(rows)
	equal(t, "values", n*len(rows[0]), 8)
	for i, value := range rows[0][1:] {
		equal(t, "a value", value.Int64(), int64(i+1))
	}
}
