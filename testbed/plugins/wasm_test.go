package plugins

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"millrace/testbed/rig"
)

func TestReloadTakesUpAReplacedModule(t *testing.T) {
	t.Parallel()
	h := rig.New(t)
	module := filepath.Join(h.Dir, "plugin.wasm")
	line := func(id int, message string) string {
		return fmt.Sprintf(`{"id":%d,"message":"%s","ts":%d}`, id, message, rig.Midnight)
	}
	send := func(d *rig.Daemon, id int, want string) {
		h.Append("app.log", line(id, "4111111111111111")+"\n")
		h.Expect("2024-03-06", line(id, want))
		d.AwaitStaged(id)
	}

	output(t, rig.WasmBuild("millrace/interceptor/wasm/testdata/unruly", module))
	h.Configure(rig.MainJob, chain("x when", "x.type = wasm", "x.module = plugin.wasm"))
	h.Append("app.log", `{"do":"exit"}`+"\n")
	d := h.Start()
	send(d, 1, "4111111111111111")
	reload(d)
	d.AwaitLog("flowsRestarted=0")

	output(t, rig.WasmBuild("millrace/interceptor/wasm/maskcards", module))
	reload(d)
	send(d, 2, "************1111")

	rig.Must(t, os.Truncate(module, 1000))
	d.Signal(syscall.SIGHUP)
	d.AwaitLog("cut short or damaged")
	send(d, 3, "************1111")
	d.Stop()
	h.Check(h.Out)
	rig.Contains(t, rejects(t, h), `"reason":"wasm_trap"`, "goodbye")
}
