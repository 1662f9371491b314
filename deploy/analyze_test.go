//go:build testbed

package deploy

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"millrace/testbed/rig"
)

func TestSystemdAcceptsTheUnits(t *testing.T) {
	for _, name := range []string{"millrace.service", "millrace@.service"} {
		// verify wants the program to exist.
		unit := filepath.Join(t.TempDir(), name)
		rig.Write(t, unit, strings.ReplaceAll(rig.Read(t, name), "=millrace ", "="+rig.Binary(t)+" "))
		out, err := exec.Command("systemd-analyze", "verify", "--man=false", unit).CombinedOutput()
		if err != nil || strings.Contains(string(out), "millrace") { // an unknown key is only a warning
			t.Errorf("verify %s: %v\n%s", name, err, out)
		}
		if out, err := exec.Command("systemd-analyze", "security", "--offline=true", "--threshold=20", unit).CombinedOutput(); err != nil {
			t.Errorf("%s scores worse than 2.0: %v\n%s", name, err, out)
		}
	}
}
