package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"

	"millrace/testbed/rig"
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
			mustRun(ctl("postgres", "sql",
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
	used := t.once(rig.MainJob, withPlugin, rig.Keys("sources.r1.interceptors.x", keys...))
	t.verifyAs(t.expected(expect))
	return used
}
