package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"millrace/testbed/rig"
)

func TestE1Midnight(t *testing.T) {
	h := host(t)
	for folder, values := range map[string][]string{
		"2024-03-05": {`1709654399`, `1709654399000`, `"1709654399"`, `"1709654399999"`, `1709654399.9999999999`, `1709654399999999`,
			`1709654399999999999`, `1.709654399e9`, `"2024-03-05T23:59:59+08:00"`, `"2024-03-05T15:59:59.999999999Z"`},
		"2024-03-06": {`1709654400`, `"2024-03-05T16:00:00Z"`},
		"_undated":   {`0`, `null`, `"soon"`, `-5`, `true`, `{}`, `4102444800000`, `1e30`, `"1709654399 or so"`},
	} {
		for _, value := range values {
			h.Append("app.log", h.Expect(folder, `{"inner":{"ts":1600000000},"ts":`+value+`}`))
		}
	}
	h.Append("app.log", h.Expect("_undated", `{"inner":{"ts":1600000000}}`))
	d := h.Start()
	d.AwaitStaged(h.Count())
	d.AwaitMetric(10, "millrace_events_undated_total")
	equal(t, "undated", d.Metric("millrace_events_undated_total"), 10)
	d.AwaitLog("no usable time")
	finish(h, d, h.Count())
}

func TestE2Zones(t *testing.T) {
	t.Parallel()
	check := func(zone string, folders map[string]string) {
		t.Run(zone, func(t *testing.T) {
			h := host(t, "a1.sinks.k1.hdfs.timeZone = "+zone, "a1.sources.r1.interceptors.when.timeZone = "+zone, "a1.sinks.k1.hdfs.path = @OUT@/%Y-%m-%d/%H%z")
			h.Env = []string{"TZ=Pacific/Honolulu"}
			for at, folder := range folders {
				h.Append("app.log", h.Expect(folder, `{"ts":"`+at+`"}`))
			}
			rig.Contains(t, h.Once(), `timeZone="`+zone)
			h.Check(h.Out)
		})
	}
	check("America/New_York", map[string]string{
		"2024-03-10T06:59:59.999999999Z": "2024-03-10/01-0500", "2024-03-10T07:00:00Z": "2024-03-10/03-0400",
		"2024-03-11T03:59:59.999Z": "2024-03-10/23-0400", "2024-03-11T04:00:00Z": "2024-03-11/00-0400",
		"2024-11-03T05:59:59Z": "2024-11-03/01-0400", "2024-11-03T06:00:00Z": "2024-11-03/01-0500",
		"2024-11-04T04:59:59.999999999Z": "2024-11-03/23-0500", "2024-07-01 23:59:59,999": "2024-07-01/23-0400",
	})
	check("Asia/Shanghai", map[string]string{"2024-03-05 23:59:59": "2024-03-05/23+0800", "2024-03-05T16:00:00.000Z": "2024-03-06/00+0800"})
	check("Asia/Kolkata", map[string]string{"2024-03-05T18:29:59.999999999Z": "2024-03-05/23+0530", "2024-03-05T18:30:00Z": "2024-03-06/00+0530"})
}

func TestE3OutOfOrderAndLate(t *testing.T) {
	h := host(t, "a1.sinks.k1.hdfs.path = @OUT@/%s", "a1.sinks.k1.hdfs.round = true", "a1.sinks.k1.hdfs.roundUnit = hour")
	write := func(id int, at time.Time) {
		h.Append("app.log", h.Expect(fmt.Sprint(at.Truncate(time.Hour).Unix()), fmt.Sprintf(`{"id":%d,"ts":%d}`, id, at.UnixMilli())))
	}
	boundary := time.Now().Truncate(time.Hour).Add(2 * time.Hour)
	for i := range 1000 {
		write(i, boundary.Add(time.Duration(i%2-1)*time.Second))
	}
	d := h.Start()
	d.AwaitStaged(1000)
	write(0, boundary.AddDate(0, 0, -7))
	d.AwaitMetric(1, "millrace_events_late_total")
	equal(t, "late", d.Metric("millrace_events_late_total"), 1)
	finish(h, d, 1001)
	equal(t, "files", len(rig.Files(t, h.Out)), 3)
}

func TestE3MoreBucketsThanTheLimit(t *testing.T) {
	h := host(t, rig.Gzip, "a1.sinks.k1.hdfs.path = @OUT@/%s", "a1.sinks.k1.hdfs.maxOpenFiles = 400")
	h.Wrapper = []string{"prlimit", "--nofile=128"}
	var text strings.Builder
	for i := range 1000 {
		second := rig.Midnight/1000 + i*7%500
		text.WriteString(h.Expect(fmt.Sprint(second), fmt.Sprintf(`{"id":%d,"ts":%d}`, i, second)))
	}
	h.Append("app.log", text.String())
	h.Once()
	h.Check(h.Out)
}

func TestE4BadRecords(t *testing.T) {
	h := host(t, "a1.sources.r1.interceptors.clean.require = id")
	var text string
	var want []reject
	for _, bad := range [][2]string{{"invalid_json", `{"id":1,"ts":17096`}, {"not_an_object", "null"}, {"missing_field", `{"id":null}`},
		{"invalid_json", `{"id":1}{"id":2}`}, {"json_too_deep", strings.Repeat("[", 8<<20)}} {
		text += h.Lines(2)
		want = append(want, reject{Reason: bad[0], Component: "r1.clean", File: h.Path("app.log"), Offset: len(text), Body: bad[1]})
		text += bad[1] + "\n\n"
	}
	h.Append("app.log", text+h.Expect("2024-03-06", fmt.Sprintf(`{"id":"%s","ts":%d}`, strings.Repeat("x", 2<<20), rig.Midnight)))
	d := h.Start()
	d.AwaitStaged(11)
	for _, component := range []string{"r1", "r1.clean", "r1.when", "c1", "k1"} {
		of := func(name string) int { return d.Metric("millrace_events_"+name, `component="`+component+`"`) }
		rig.Eventually(t, component+"'s counts to add up", func() bool {
			return of("in_total") > 0 && of("in_total") == of("out_total")+of("filtered_total")+of("rejected_total")+of("pending")
		})
	}
	equal(t, "invalid", d.Metric("millrace_events_rejected_total", `reason="invalid_json"`), 2)
	finish(h, d, 11)
	if got := rejects(t, h); !slices.EqualFunc(got, want, func(a, b reject) bool { return fmt.Sprint(a) == fmt.Sprint(b) }) {
		t.Errorf("got %.80v\nwant %.80v", got, want)
	}
}

func TestRejectsCanGoToAChannel(t *testing.T) {
	h := host(t, "a1.channels = c1 bad", "a1.sinks = k1 k2", "a1.sources.r1.rejects.channel = bad", "a1.channels.bad.type = memory",
		"a1.sinks.k2.type = hdfs", "a1.sinks.k2.channel = bad", "a1.sinks.k2.hdfs.fileType = DataStream", "a1.sinks.k2.hdfs.path = @OUT@/%{reject.reason}")
	h.Append("app.log", h.Lines(3)+h.Expect("invalid_json", "{oops"))
	h.Once()
	h.Check(h.Out)
	equal(t, "stored rejects", len(rejects(t, h)), 0)
}

func TestRejectStoreIsCapped(t *testing.T) {
	h := host(t, "a1.sources.r1.rejects.maxBytes = 1MiB", "a1.sources.r1.rejects.maxAge = 5s")
	h.Append("app.log", strings.Repeat(strings.Repeat("bad ", 250)+"\n", 5000))
	d := h.Start()
	d.AwaitMetric(4000, "millrace_rejects_expired_total")
	h.Append("app.log", "the newest\n")
	d.AwaitMetric(5001, "millrace_events_rejected_total")
	d.AwaitMetric(5001, "millrace_rejects_expired_total")
	d.Stop()
	equal(t, "files kept", len(rig.Files(t, h.State+"/source-r1")), 0)
}

// awkwardValues are header values and the folders that they must land in.
var awkwardValues = map[string]string{
	`"orders"`: "orders", `""`: "__HIVE_DEFAULT_PARTITION__", `null`: "__HIVE_DEFAULT_PARTITION__", `"a/b"`: "a%2Fb", `"a:b"`: "a%3Ab",
	`".."`: "%2E.", `"../../x"`: "%2E.%2F..%2Fx", `"_undated"`: "%5Fundated", `"订单 表"`: "订单 表", "\"\xff\\n\"": "%FF%0A", `11`: "11",
	`"` + strings.Repeat("长", 2000) + `"`: strings.Repeat("长", 79) + "~6ab630594b4d0e9e",
}

const byTable = `a1.sources.r1.interceptors = clean when table
a1.sources.r1.interceptors.table.type = json_headers
a1.sources.r1.interceptors.table.headers.tableName = table
a1.sinks.k1.hdfs.path = @OUT@/%{tableName}/%Y-%m-%d`

func logAwkwardValues(h *rig.Host) {
	for value, folder := range awkwardValues {
		h.Append("app.log", h.Expect(folder+"/2024-03-06", fmt.Sprintf(`{"table":%s,"ts":%d}`, value, rig.Midnight)))
	}
}

func TestHeaderValuesStayUnderTheRoot(t *testing.T) {
	h := host(t, byTable)
	logAwkwardValues(h)
	h.Once()
	h.Check(h.Out)
}
