package cmd

import (
	"os"
	"path/filepath"
	"testing"

	"millrace/testbed/rig"
)

// backfilled has run once, and made a file of each event.
func backfilled(t *testing.T) (h *rig.Host, root string) {
	h = rig.New(t).Configure(rig.MainJob, rig.Keys("sinks.k1.hdfs", "path = file://@DIR@/root/%Y", "successMarker = true", "rollCount = 1"))
	h.Append("app.log", `{"ts":1709600767089}`+"\n"+`{"ts":1709600767090}`+"\n")
	rig.Contains(t, millrace(t, "agent", "-f", h.Config, "--state-dir", h.State, "--once"), "2 delivered")
	return h, h.Dir + "/root"
}

func TestMistakenPlaces(t *testing.T) {
	h, root := backfilled(t)
	rig.Contains(t, millrace(t, "buckets", "file://"+h.Config), h.Config+" is not a folder", "with -f")
	rig.Contains(t, millrace(t, "retire", "file://"+root), "both the root and the writer")
	rig.Contains(t, millrace(t, "wait", "-f", h.Config, "2999"), "no writer has registered")
}

func TestCompactionGoesOnWithoutAnAlteredFile(t *testing.T) {
	h, root := backfilled(t)
	files, err := filepath.Glob(root + "/2024/*")
	rig.Must(t, err)
	rig.Must(t, os.WriteFile(root+"/2024/_SUCCESS", nil, 0o600))
	rig.Must(t, os.WriteFile(files[0], []byte("altered"), 0o600))
	rig.Contains(t, millrace(t, "compact", "-f", h.Config), filepath.Base(files[0]), "move it out of the bucket")
	rig.Must(t, os.Rename(files[0], h.Dir+"/altered"))
	rig.Contains(t, millrace(t, "compact", "-f", h.Config), "2024: 1 files, now 1")
}
