//go:build testbed

package sql_test

import (
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"millrace/component"
	"millrace/source/internal/sourcetest"
	"millrace/testbed/bed"
	"millrace/testbed/rig"
	"millrace/testbed/workload"
)

func TestMain(m *testing.M) { rig.Main(m) }

// once runs the source to its end, and returns the bodies.
func once(t *testing.T, a *sourcetest.Agent, db *bed.Database, keys ...string) (bodies []string) {
	t.Helper()
	a.Once = true
	defer a.Start("sql", append([]string{"url = " + db.URL, "timeZone = UTC"}, keys...)...).Stop()
	for _, e := range a.Take(1 << 20) {
		bodies = append(bodies, e[strings.Index(e, "{"):])
	}
	return bodies
}

func equal(t *testing.T, got []string, want ...string) {
	t.Helper()
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func TestTypes(t *testing.T) {
	bed.EachDatabase(t, func(t *testing.T, db *bed.Database) {
		cases := append([][3]string{
			{"bigint", "-9223372036854775808", "-9223372036854775808"},
			{"decimal(38,10)", "1234567890123456789012345678.0000000010", "1234567890123456789012345678.0000000010"},
			{"double precision", "0.30000000000000004", "0.30000000000000004"},
			{"float4", "0.1", "0.1"},
			{"int", "NULL", "null"},
			{"text", "''", `""`},
			{"text", "'已支付 \"😀\"\n'", `"已支付 \"😀\"\n"`},
			{"char(5)", "'ab'", `"ab"`},
			{"date", "'2024-03-05'", `"2024-03-05"`},
			{"time", "'23:59:58'", `"23:59:58"`},
		}, map[string][][3]string{"mysql": {
			{"bigint unsigned", "18446744073709551615", "18446744073709551615"},
			{"decimal(6,2) zerofill", "1.5", "1.50"},
			{"datetime(6)", "'2024-03-05 23:59:59.000001'", `"2024-03-05 23:59:59.000001"`},
			{"datetime", "'0000-00-00'", `"0000-00-00 00:00:00"`},
			{"timestamp(3) NULL", "FROM_UNIXTIME(1709654399.5)", `"2024-03-05T15:59:59.5Z"`},
			{"blob", "x'00ff'", `"AP8="`},
			{"boolean", "true", "1"},
			{"bit(10)", "513", "513"},
		}, "postgres": {
			{"timestamp", "'2024-03-05 23:59:59.000001'", `"2024-03-05 23:59:59.000001"`},
			{"timestamptz", "'2024-03-05 23:59:59.5+08'", `"2024-03-05T15:59:59.5Z"`},
			{"timestamp", "'infinity'", `"infinity"`},
			{"bytea", `'\x00ff'`, `"AP8="`},
			{"boolean", "true", "true"},
			{"numeric", "'NaN'", `"NaN"`},
			{"float8", "'-Infinity'", `"-Infinity"`},
			{"json", "'{\"a\":\n [1.10]}'", `{"a":[1.10]}`},
			{"int[]", "'{1,2}'", `"{1,2}"`},
		}}[db.Name]...)
		columns, values, fields := []string{"id int primary key"}, []string{"1"}, []string{`"id":1`}
		for i, c := range cases {
			columns, values, fields = append(columns, fmt.Sprintf("c%d %s", i, c[0])), append(values, c[1]), append(fields, fmt.Sprintf(`"c%d":%s`, i, c[2]))
		}
		table := db.Table(strings.Join(columns, ","), "("+strings.Join(values, ",")+")")
		want := "{" + strings.Join(fields, ",") + "}"
		// MySQL has another protocol for statements with parameters.
		equal(t, once(t, sourcetest.New(t), db, "table = "+table), want)
		equal(t, once(t, sourcetest.New(t), db, "query = SELECT * FROM "+table+" -- all;", "strategy = incremental", "column = id"), want)
	})
}

// begin starts a transaction with one statement.
func begin(t *testing.T, db *bed.Database, statement string) *sql.Tx {
	driver, address := "pgx", db.URL
	if u, _ := url.Parse(db.URL); db.Name == "mysql" {
		driver, address = "mysql", "root@tcp("+u.Host+")"+u.Path
	}
	pool, err := sql.Open(driver, address)
	rig.Must(t, err)
	t.Cleanup(func() { _ = pool.Close() })
	tx, err := pool.BeginTx(t.Context(), nil)
	rig.Must(t, err)
	_, err = tx.Exec(statement)
	rig.Must(t, err)
	return tx
}

func TestTiesAndLateCommits(t *testing.T) {
	bed.EachDatabase(t, func(t *testing.T, db *bed.Database) {
		local, instant := "timestamp", "timestamptz"
		if db.Name == "mysql" {
			local, instant = "datetime", "timestamp"
		}
		for _, c := range [][3]string{{"incremental", "id", local}, {"incremental", "n", local}, {"incremental", "at", instant}, {"changed", "at", local}, {"changed", "at", instant}} {
			row := func(id, n int) string {
				return fmt.Sprintf("(%d, %d, '2024-03-05 10:00:0%d', 'new')", id, 9007199254740992+n, n)
			}
			table, a := db.Table("id int primary key, n bigint, at "+c[2]+", note text", row(1, 1)+","+row(2, 1)), sourcetest.New(t)
			expect := func(want ...string) {
				t.Helper()
				var got []string
				for _, body := range once(t, a, db, "table = "+table, "strategy = "+c[0], "column = "+c[1]) {
					got = append(got, gjson.Get(body, "id").Raw+gjson.Get(body, "note").Str)
				}
				equal(t, got, want...)
			}
			expect("1new", "2new")
			late := begin(t, db, "INSERT INTO "+table+" VALUES "+row(3, 1)+","+row(4, 2))
			db.SQL("INSERT INTO " + table + " VALUES " + row(5, 2) + "," + row(6, 3))
			expect("5new", "6new")
			rig.Must(t, late.Commit())
			expect("3new", "4new")
			if db.SQL("UPDATE " + table + " SET note = 'paid', at = at WHERE id = 6"); c[0] == "changed" {
				expect("6paid")
			}
			expect()
		}
	})
}

func TestProbe(t *testing.T) {
	bed.EachDatabase(t, func(t *testing.T, db *bed.Database) {
		odd := map[string]string{"mysql": "`a\"b``c`", "postgres": "\"a\"\"b`c\""}[db.Name]
		table := db.Table("id int, part int, "+odd+" int, gap int, primary key (id, part)", "(1, 1, 1, NULL)")
		for keys, want := range map[string]string{
			"column = a\"b`c": "tells rows apart by id, part",
			"column = nope":   "choose from: id, part, a\"b`c, gap",
			"column = gap":    "is NULL",
			"table = absent":  "no such table",
		} {
			built, _ := sourcetest.Build("sql", "url = "+db.URL, "table = "+table, "strategy = incremental", "column = id", keys)
			facts, err := built.(component.Prober).Probe(t.Context())
			rig.Contains(t, fmt.Sprint(facts, err), want)
		}
	})
}

const bigRows = 100_000

// bigJob returns a host that copies a table of 30 MB, which is more than any buffer on the way holds.
func bigJob(t *testing.T, db *bed.Database, table string, keys ...string) *rig.Host {
	return rig.New(t).Configure(append([]string{rig.MainJob, "a1.sources.r1.interceptors =", "a1.sources.r1.type = sql", "a1.sources.r1.url = " + db.URL,
		"a1.sources.r1.table = " + table, "a1.sources.r1.timeZone = " + middayZone(), "a1.sinks.k1.hdfs.timeZone = " + middayZone(),
		"a1.sources.r1.schedule = 200ms", "a1.sources.r1.lateCommitWindow = 1s", "a1.sinks.k1.hdfs.rollInterval = 1"}, keys...)...)
}

// middayZone keeps a midnight from falling into a test.
var middayZone = sync.OnceValue(func() string { return fmt.Sprintf("GMT%+d", 12-time.Now().UTC().Hour()) })

func bigTable(db *bed.Database) string {
	at, numbers := "timestamp", fmt.Sprintf("generate_series(1, %d) seq", bigRows)
	if db.Name == "mysql" {
		at, numbers = "datetime", fmt.Sprintf("seq_1_to_%d", bigRows)
	}
	table := db.Table("id int primary key, version int, at "+at+", pad text", "(0, 1, '2024-03-04 00:00:00', '')")
	db.SQL("INSERT INTO " + table + " SELECT seq, 1, TIMESTAMP '2024-03-05 00:00:00' + " +
		map[string]string{"mysql": "INTERVAL seq DIV 1000 MINUTE", "postgres": "seq / 1000 * INTERVAL '1 minute'"}[db.Name] + ", repeat('x', 250) FROM " + numbers)
	return table
}

// freezeMidway stops the agent once it has staged some of the table.
func freezeMidway(t *testing.T, h *rig.Host, d *rig.Daemon) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if staged, _ := filepath.Glob(h.State + "/sink-k1/staging/*"); len(staged) > 0 {
			d.Signal(syscall.SIGSTOP)
			return
		}
	}
	t.Fatal("nothing was staged")
}

// checkCopy wants every row once, and all of one version.
func checkCopy(t *testing.T, h *rig.Host, byOwnTime bool) {
	t.Helper()
	ids, versions, lines := map[int64]bool{}, map[int64]bool{}, 0
	rig.Must(t, workload.EachLine(h.Out, func(file string, line []byte) {
		row := gjson.GetManyBytes(line, "id", "version", "at")
		ids[row[0].Int()], versions[row[1].Int()], lines = true, true, lines+1
		if byOwnTime && file[:10] != row[2].Str[:10] {
			t.Fatalf("%s holds %s", file, line)
		}
	}))
	if lines != bigRows+1 || len(ids) != lines || len(versions) != 1 {
		t.Errorf("%d lines, %d ids, and the versions %v", lines, len(ids), versions)
	}
}

func TestInterruptions(t *testing.T) {
	bed.EachDatabase(t, func(t *testing.T, db *bed.Database) {
		table := bigTable(db)
		for _, c := range [][2]string{{"incremental", "id"}, {"changed", "at"}} {
			h := bigJob(t, db, table, "a1.sources.r1.strategy = "+c[0], "a1.sources.r1.column = "+c[1], "a1.sources.r1.maxRecentRows = 5000")
			d := h.Launch()
			freezeMidway(t, h, d)
			d.Kill()
			d = h.Launch()
			d.AwaitStaged(1)
			d.Kill()
			h.Once()
			checkCopy(t, h, c[0] == "changed")
		}

		h := bigJob(t, db, table)
		for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
			_ = os.RemoveAll(h.State + "/sink-k1/staging") // so that what is staged next is the new attempt's
			d := h.Launch()
			freezeMidway(t, h, d)
			d.Signal(signal)
			d.Signal(syscall.SIGCONT)
			if _ = d.Wait(); strings.Contains(d.Log(), "took a snapshot") {
				t.Logf("the snapshot was quicker than the signal %v", signal)
				break
			}
		}
		db.SQL("UPDATE " + table + " SET version = 2")
		h.Once()
		h.Once()
		checkCopy(t, h, false)

		h = bigJob(t, db, table)
		d := h.Launch()
		freezeMidway(t, h, d)
		h.Configure(rig.Read(t, h.Config), "a1.sources.r1.timeout = 9m")
		d.Signal(syscall.SIGHUP)
		d.Signal(syscall.SIGCONT)
		d.AwaitLog("reloaded")
		d.AwaitPublished(bigRows + 1)
		d.Stop()
		checkCopy(t, h, false)

		// The server goes away in the middle, and the agent carries on once it is back.
		h = bigJob(t, db, table)
		d = h.Launch()
		freezeMidway(t, h, d)
		db.Stop(db.Name)
		d.Signal(syscall.SIGCONT)
		d.AwaitLog("the flow failed")
		db.Restore()
		d.AwaitPublished(bigRows + 1)
		d.Stop()
		checkCopy(t, h, false)

		for _, limit := range []string{"a1.sinks.k1.hdfs.maxStagedBytes = 1MiB", "a1.channels.c1.type = file\na1.channels.c1.capacity = 1000"} {
			h = bigJob(t, db, table, limit)
			out, err := h.TryOnce("--give-up-after", "100ms")
			if rig.Contains(t, out, "they do not fit", "or raise"); err == nil {
				t.Errorf("with %s, the run succeeded", limit)
			}
		}
		h.Configure(rig.Read(t, h.Config), "a1.channels.c1.capacity = 0").Once()
		checkCopy(t, h, false)
	})
}

// With a bucket for each second, none is marked before its row is there.
func TestSuccessMarker(t *testing.T) {
	bed.EachDatabase(t, func(t *testing.T, db *bed.Database) {
		table := db.Table("id int primary key, at "+map[string]string{"mysql": "datetime", "postgres": "timestamp"}[db.Name], "(1, '2024-03-05 00:00:00')")
		h := bigJob(t, db, table, "a1.sources.r1.strategy = changed", "a1.sources.r1.column = at", "a1.sources.r1.timeZone = UTC",
			"a1.sinks.k1.hdfs.timeZone = UTC", "a1.sinks.k1.hdfs.path = @OUT@/%Y%m%d%H%M%S", "a1.sinks.k1.hdfs.successMarker = true",
			"a1.sinks.k1.hdfs.lateness = 0", "a1.sinks.k1.hdfs.rollInterval = 300")
		d := h.Start()
		d.AwaitStaged(1)
		d.Signal(syscall.SIGSTOP) // so that the row is not late, however slow the machine
		at := time.Now().UTC().Add(time.Second)
		db.SQL("INSERT INTO " + table + " VALUES (2, '" + at.Format(time.DateTime) + "')")
		d.Signal(syscall.SIGCONT)
		bucket := filepath.Join(h.Out, at.Format("20060102150405"))
		rig.Eventually(t, "the marker", func() bool { _, err := os.Stat(bucket + "/_SUCCESS"); return err == nil })
		if files, _ := filepath.Glob(bucket + "/[^._]*"); len(files) != 1 || !strings.Contains(rig.Read(t, files[0]), `"id":2`) {
			t.Errorf("the marked bucket holds %q", files)
		}
	})
}

func TestRefusedConnectionHasARemedy(t *testing.T) {
	h := rig.New(t).Configure(rig.MainJob, "a1.sources.r1.type = sql", "a1.sources.r1.url = postgres://u@127.0.0.1:1/d", "a1.sources.r1.table = t")
	out, _ := h.Run("check", "-f", h.Config, "--connect")
	rig.Contains(t, out, "see that the server is running")
}

func TestSharedFlow(t *testing.T) {
	h := rig.New(t).Configure(rig.MainJob, "a1.sources = r1 r2 r3", "a1.sources.r2.type = sql", "a1.sources.r2.url = mysql://u:hunter2@127.0.0.1:1/d",
		"a1.sources.r2.table = t", "a1.sources.r2.channels = c1",
		"a1.sources.r3.type = netcatudp", "a1.sources.r3.bind = 127.0.0.1", "a1.sources.r3.port = 0", "a1.sources.r3.channels = c1")
	out, err := h.Run("check", "-f", h.Config)
	if rig.Contains(t, out, "source r1 wait for the end of each snapshot", "source r3 could confirm nothing"); err == nil || strings.Contains(out, "hunter2") {
		t.Errorf("%v:\n%s", err, out)
	}
}
