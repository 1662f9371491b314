//go:build testbed

package e2e

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"millrace/sink/format/parquet"
	"millrace/testbed/bed"
	"millrace/testbed/rig"
	"millrace/testbed/workload"
)

// One test, because Spark takes long to start.
func TestWarehouse(t *testing.T) {
	spark, duck := bed.Spark(t), bed.DuckDB(t)
	readEveryType(t, spark, duck)
	queryWhileWriting(t, spark, duck)
}

const textAndParquet = rig.Gzip + `
a1.channels = c1 c2
a1.sinks = k1 k2
a1.sources.r1.channels = c1 c2
a1.channels.c2.type = memory
a1.sinks.k1.hdfs.path = @OUT@/text/dt=%Y-%m-%d
a1.sinks.k1.hdfs.rollInterval = 1
a1.sinks.k2.type = hdfs
a1.sinks.k2.channel = c2
a1.sinks.k2.hdfs.path = @OUT@/columns/dt=%Y-%m-%d
a1.sinks.k2.hdfs.timeZone = Asia/Shanghai
a1.sinks.k2.hdfs.rollInterval = 1`

// shop returns count lines from the given ID on. Odd ones are from before midnight.
func shop(first, count int) string {
	var lines []byte
	random := rand.New(rand.NewPCG(uint64(first), 0))
	for id := first; id < first+count; id++ {
		lines = append(workload.Shape{}.AppendLine(lines, random, id, time.UnixMilli(rig.Midnight-int64(id%2))), '\n')
	}
	return string(lines)
}

func queryWhileWriting(t *testing.T, spark, duck *bed.Engine) {
	c, h := bed.HDFS(t), rig.New(t)
	dir := c.TempDir()
	h.Root, h.Env = c.URL+dir, c.Env()
	written := 200
	h.Append("app.log", shop(0, written))
	keys, ddl := propose(t, h, h.Path("app.log"), "--sink", "a1.sinks.k2", "--table", "columns", "--location", h.Root+"/columns")
	h.Configure(job(textAndParquet, keys)...).Once()
	spark.Query(ddl)
	spark.Query("CREATE EXTERNAL TABLE text (line string) PARTITIONED BY (dt string) STORED AS TEXTFILE LOCATION '" + h.Root + "/text'")

	// Beside the uploads that a query happens to meet, each table has one that was cut short.
	cut := filepath.Join(h.Dir, "cut")
	rig.Write(t, cut, "PAR1 and no more")
	for _, table := range []string{"text", "columns"} {
		c.FS("-put", cut, dir+"/"+table+"/dt=2024-03-06/.FlumeData.1.gz.abc.tmp")
		spark.Query("MSCK REPAIR TABLE " + table)
	}

	d := h.Start()
	stop := rig.Repeat(t, 50*time.Millisecond, func(int) {
		h.Append("app.log", shop(written, 50))
		written += 50
	})
	seen := map[string]int{}
	for grown := 0; grown < 8; {
		for table, id := range map[string]string{"text": "get_json_object(line, '$.id')", "columns": "id"} {
			spark.Query("REFRESH TABLE " + table)
			all, distinct, _ := strings.Cut(spark.Query(fmt.Sprintf("SELECT count(*), count(DISTINCT %s) FROM %s", id, table)), "|")
			count, _ := strconv.Atoi(all)
			if all != distinct || count < seen[table] {
				t.Fatalf("%s has %s rows with %s IDs, after %d", table, all, distinct, seen[table])
			} else if count > seen[table] {
				if grown++; grown == 4 {
					d.Kill()
					d = h.Start()
				}
			}
			seen[table] = count
		}
	}
	stop()
	d.Stop()
	h.Once()

	want := fmt.Sprintf("2024-03-05|%d|%[1]d\n2024-03-06|%[1]d|%[1]d", written/2)
	const perDay = "SELECT dt, count(*), count(DISTINCT %s) FROM %s GROUP BY dt ORDER BY dt"
	spark.Query("REFRESH TABLE text")
	spark.Query("REFRESH TABLE columns")
	equal(t, "text", spark.Query(fmt.Sprintf(perDay, "line", "text")), want)
	equal(t, "Parquet", spark.Query(fmt.Sprintf(perDay, "id", "columns")), want)
	equal(t, "Parquet in DuckDB", duck.Query(fmt.Sprintf(perDay, "id", "'"+c.Download(dir+"/columns")+"/*/*.parquet'")), want)
	// Spark's own reading of each line is the reference for every value.
	columns := ddl[strings.Index(ddl, "(")+1 : strings.Index(ddl, "\n)")]
	equal(t, "rows that are the same in both", spark.Query("SELECT count(*) FROM (SELECT parsed.*, dt FROM "+
		"(SELECT from_json(line, '"+columns+"') AS parsed, dt FROM text) INTERSECT SELECT * FROM columns)"), strconv.Itoa(written))
}

const (
	everyType = "id int, yes boolean, tiny tinyint, small smallint, big bigint, f float, d double, price decimal(5,2), wide decimal(38,10), " +
		"s string, raw binary, day date, seen timestamp, grid array<array<int>>, tags map<string,array<string>>, who struct<name:string, pets:array<struct<age:int>>>"
	everyValue = `{"ts":1709654400000,"id":1,"yes":true,"tiny":-128,"small":32767,"big":-9223372036854775808,"f":0.5,"d":0.1,"price":-1.5,` +
		`"wide":-1234567890123456789012345678.0123456789,"s":"日\"志","raw":"ab","day":"1969-12-31","seen":"2024-03-06T00:00:00.000001+08:00",` +
		`"grid":[[1,null],[],null,[2]],"tags":{"k":["v"],"none":null},"who":{"name":"x","pets":[{"age":3},null,{}]}}
{"ts":1709654400000,"id":2,"price":2,"wide":1,"seen":"1969-12-31T23:59:59.5Z","tags":{},"who":{"pets":[]}}
{"ts":1709654400000,"id":3}
`
	everyRow = `1|True|-128|32767|-9223372036854775808|0.5|0.1|-1.50|-1234567890123456789012345678.0123456789|日"志|6162|1969-12-31|1709654400000001|` +
		`[[1,null],[],null,[2]]|{"k":["v"],"none":null}|{"name":"x","pets":[{"age":3},null,{"age":null}]}
2|None|None|None|None|None|None|2.00|1.0000000000|None|None|None|-500000|None|{}|{"name":null,"pets":[]}
3|None|None|None|None|None|None|None|None|None|None|None|None|None|None|None`
)

func readEveryType(t *testing.T, spark, duck *bed.Engine) {
	query := func(micros, jsonOptions, from string) string {
		return fmt.Sprintf("SELECT id, yes, tiny, small, big, f, d, price, wide, s, hex(raw), day, %s(seen), "+
			"to_json(grid%[2]s), to_json(tags%[2]s), to_json(who%[2]s) FROM %s ORDER BY id", micros, jsonOptions, from)
	}
	inSpark := func(from string) string { return query("unix_micros", ", map('ignoreNullFields', 'false')", from) }
	for i, codec := range []string{"snappy", "gzip", "zstd", "lz4"} {
		h := rig.New(t).Configure(job(rig.Parquet, columnsKey+everyType, "a1.sinks.k1.hdfs.path = @OUT@", "a1.sinks.k1.hdfs.rollCount = 2",
			"a1.sinks.k1.hdfs.codeC = "+codec, "a1.sinks.k1.hdfs.parquet.timestampType = "+[]string{"int96", "int64"}[i%2])...)
		h.Append("app.log", everyValue)
		h.Once()
		if i >= 2 {
			mergeFiles(t, h.Out)
		}
		// The engines skip row groups by their statistics, which must order negative decimals properly.
		const byStatistics = "SELECT count(*) FROM %s WHERE price < -1 AND wide < -1"
		forDuck, forSpark := "'"+h.Out+"/*.parquet'", "parquet.`file://"+h.Out+"`"
		equal(t, codec+" in DuckDB", duck.Query(query("epoch_us", "", forDuck)), everyRow)
		equal(t, codec+" filtered in DuckDB", duck.Query(fmt.Sprintf(byStatistics, forDuck)), "1")
		equal(t, codec+" in Spark", spark.Query(inSpark(forSpark)), everyRow)
		equal(t, codec+" filtered in Spark", spark.Query(fmt.Sprintf(byStatistics, forSpark)), "1")
		if i%2 == 0 {
			spark.Query("SET spark.sql.hive.convertMetastoreParquet = false")
			spark.Query("CREATE EXTERNAL TABLE " + codec + " (" + everyType + ") STORED AS PARQUET LOCATION 'file://" + h.Out + "'")
			equal(t, codec+" in Hive's reader", spark.Query(inSpark(codec)), everyRow)
			spark.Query("RESET spark.sql.hive.convertMetastoreParquet")
		}
	}
}

func mergeFiles(t *testing.T, dir string) {
	var inputs []parquet.File
	for _, name := range rig.Files(t, dir) {
		data := rig.Read(t, filepath.Join(dir, name))
		inputs = append(inputs, parquet.File{Name: name, ReaderAt: strings.NewReader(data), Size: int64(len(data))})
		rig.Must(t, os.Remove(filepath.Join(dir, name)))
	}
	var merged bytes.Buffer
	rig.Must(t, parquet.Merge(&merged, inputs...))
	rig.Must(t, os.WriteFile(filepath.Join(dir, "merged.parquet"), merged.Bytes(), 0o644))
}
