package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"millrace/testbed/workload"
)

const (
	tableRows   = 5_000_000
	tableMemory = 128 << 20
)

func init() {
	const changed = "strategy = changed\na1.sources.r1.column = updated"
	rows = append(rows,
		row{name: "source/sql-5m-rows", needs: "TESTBED_POSTGRES", run: func(t *trial) usage { return t.syncTable("postgres", "strategy = full") }},
		row{name: "source/sql-5m-rows-changed", needs: "TESTBED_POSTGRES", run: func(t *trial) usage { return t.syncTable("postgres", changed) }},
		row{name: "source/sql-5m-rows-mysql", needs: "TESTBED_MYSQL", run: func(t *trial) usage { return t.syncTable("mysql", "strategy = full") }},
	)
}

// orders makes the same table on each server: a row for each second from the start of 2024-03-05.
var orders = map[string]string{
	"postgres": `CREATE UNLOGGED TABLE IF NOT EXISTS orders AS SELECT seq::bigint + 9007199254740992 AS id, 'order ' || seq AS title,
		(seq / 100.0)::decimal(12,2) AS amount, NULLIF(seq %% 7, 0) AS status, TIMESTAMP '2024-03-05' + seq * INTERVAL '1 second' AS updated
		FROM generate_series(1, %d) seq; CREATE INDEX IF NOT EXISTS by_time ON orders (updated); ANALYZE orders`,
	"mysql": `CREATE TABLE IF NOT EXISTS orders AS SELECT seq + 9007199254740992 AS id, CONCAT('order ', seq) AS title,
		CAST(seq / 100 AS decimal(12,2)) AS amount, NULLIF(seq %% 7, 0) AS status, TIMESTAMP '2024-03-05 00:00:00' + INTERVAL seq SECOND AS updated
		FROM seq_1_to_%d`,
}

const tableJob = `
a1.sources = r1
a1.channels = c1
a1.sinks = k1
a1.sources.r1.type = sql
a1.sources.r1.table = orders
a1.sources.r1.key = id
a1.sources.r1.timeZone = UTC
a1.sources.r1.channels = c1
a1.channels.c1.type = memory
a1.sinks.k1.type = hdfs
a1.sinks.k1.channel = c1
a1.sinks.k1.hdfs.path = @OUT@/%Y-%m-%d
a1.sinks.k1.hdfs.timeZone = UTC
a1.sinks.k1.hdfs.fileType = CompressedStream
a1.sinks.k1.hdfs.codeC = gzip`

// syncTable measures a copy of the table orders, and checks each row and the memory that it took.
func (t *trial) syncTable(service, strategy string) usage {
	mustRun(ctl(service, "sql", fmt.Sprintf(orders[service], tableRows)))
	began := time.Now().UTC()
	used := t.once(tableJob, "a1.sources.r1.url = "+os.Getenv("TESTBED_"+strings.ToUpper(service)), "a1.sources.r1."+strategy)

	want, first := workload.Days{}, time.Date(2024, 3, 5, 0, 0, 0, 0, time.UTC)
	var line []byte
	for n := 1; n <= tableRows; n++ {
		updated, status := first.Add(time.Duration(n)*time.Second), "null"
		if n%7 > 0 {
			status = fmt.Sprint(n % 7)
		}
		line = fmt.Appendf(line[:0], `{"id":%d,"title":"order %d","amount":%d.%02d,"status":%s,"updated":"%s"}`,
			1<<53+n, n, n/100, n%100, status, updated.Format(time.DateTime))
		if strings.HasSuffix(strategy, "full") {
			updated = began
		}
		want.Add(updated.Format(time.DateOnly), line)
	}
	t.in = &input{days: want}
	if t.verify(); used.peak > tableMemory {
		must(fmt.Errorf("it took %d MiB, and the limit is %d", used.peak>>20, tableMemory>>20))
	}
	used.note = fmt.Sprintf("%.0f rows per CPU-second", tableRows/used.cpu.Seconds())
	return used
}
