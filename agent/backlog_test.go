package agent

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"millrace/conf"
	_ "millrace/source/spooldir"
	"millrace/testbed/rig"
)

const spoolToFolder = `a1.sources = r1
a1.channels = c1
a1.sinks = k1
a1.sources.r1.type = spooldir
a1.sources.r1.spoolDir = @DIR@/in
a1.sources.r1.channels = c1
a1.sinks.k1.type = hdfs
a1.sinks.k1.channel = c1
a1.sinks.k1.hdfs.path = file://@DIR@/out
a1.sinks.k1.hdfs.fileType = DataStream
a1.sinks.k1.hdfs.rollSize = 64MiB
a1.channels.c1.type = `

func TestABacklogMovesOnWhileTheClockStandsStill(t *testing.T) {
	backlog := bytes.Repeat(append(bytes.Repeat([]byte("x"), 1<<16), '\n'), 140<<4)
	for _, channel := range []string{"memory", "file"} {
		synctest.Test(t, func(t *testing.T) {
			dir := t.TempDir()
			rig.Must(t, os.Mkdir(dir+"/in", 0o700))
			rig.Must(t, os.WriteFile(dir+"/in/backlog", backlog, 0o600))
			plan, err := Build(conf.Parse("/agent.conf", strings.ReplaceAll(spoolToFolder+channel, "@DIR@", dir)), "")
			rig.Must(t, err)
			a, err := newAgent(t.TempDir(), plan, Options{Log: slog.New(slog.DiscardHandler)})
			rig.Must(t, err)
			rig.Must(t, a.arrange(plan, true))
			synctest.Wait()
			if published, _ := filepath.Glob(dir + "/out/FlumeData*"); published == nil {
				t.Errorf("behind a %s channel, a full file waits for the next regular checkpoint", channel)
			}
			rig.Must(t, a.Stop(time.Minute))
		})
	}
}
