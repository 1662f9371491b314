package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/tidwall/gjson"

	"millrace/testbed/rig"
	"millrace/testbed/workload"
)

const withPlugin = "a1.sources.r1.interceptors = clean when x"

func init() {
	rows = append(rows,
		row{name: "plugin/expr-filter", against: "main/folder", run: func(t *trial) usage {
			return t.intercept(dropCart, `type = expr`, `keep = json.page.page_id != "cart"`)
		}},
		row{name: "plugin/lookup-file", against: "main/folder", run: func(t *trial) usage {
			table := t.write("statuses.csv", "code,name", "10,status 10", "11,status 11", "12,status 12", "13,status 13")
			return t.intercept(addStatus, append(lookupKeys, "file = "+table)...)
		}},
		row{name: "plugin/lookup-postgres", against: "main/folder", needs: "TESTBED_POSTGRES", run: func(t *trial) usage {
			mustRun(exec.Command(os.Getenv("TESTBED_CTL"), "postgres", "sql",
				"CREATE TABLE IF NOT EXISTS statuses AS SELECT code, 'status ' || code AS name FROM generate_series(10, 13) code"))
			return t.intercept(addStatus, append(lookupKeys, "url = "+os.Getenv("TESTBED_POSTGRES"), "table = statuses")...)
		}},
		row{name: "plugin/wasm", against: "main/folder", run: func(t *trial) usage {
			module := filepath.Join(t.dir, "plugin.wasm")
			mustRun(rig.WasmBuild("millrace/testbed/bench/plugin", module))
			return t.intercept(dropCart, "type = wasm", "module = "+module)
		}},
	)
}

var lookupKeys = []string{"type = lookup", "key = code", "on = page.status", "columns = name:status_name"}

func mustRun(c *exec.Cmd) {
	if out, err := c.CombinedOutput(); err != nil {
		must(fmt.Errorf("%v: %w\n%s", c, err, out))
	}
}

func dropCart(line []byte) []byte {
	if bytes.Contains(line, []byte(`"page_id":"cart"`)) {
		return nil
	}
	return line
}

func addStatus(line []byte) []byte {
	if status := gjson.GetBytes(line, "page.status").Int(); status <= 13 {
		return fmt.Appendf(nil, `%s,"status_name":"status %d"}`, line[:len(line)-1], status)
	}
	return line
}

// intercept measures the main job with one more interceptor, and checks that it did to each line what expect does.
func (t *trial) intercept(expect func(line []byte) []byte, keys ...string) usage {
	t.read(mainShape())
	config := []string{rig.MainJob, withPlugin}
	for _, key := range keys {
		config = append(config, "a1.sources.r1.interceptors.x."+key)
	}
	used := t.once(config...)

	want := workload.Days{}
	must(workload.EachLine(t.in.dir, func(_ string, line []byte) {
		if !gjson.ValidBytes(line) {
			return
		}
		day := time.UnixMilli(gjson.GetBytes(line, "ts").Int()).In(workload.Zone).Format(time.DateOnly)
		if digest, changed := want[day], expect(line); changed != nil {
			digest.Add(changed)
			want[day] = digest
		}
	}))
	t.in = &input{t.in.dir, want}
	t.verify()
	return used
}
