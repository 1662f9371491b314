package dropin

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"millrace/testbed/rig"
)

const withPositionFile = source + "positionFile = @DIR@/position.json"

// atEnd returns the position file's entry for a log that has been read to its end.
func atEnd(t *testing.T, path string) string {
	t.Helper()
	info, err := os.Stat(path)
	rig.Must(t, err)
	return fmt.Sprintf(`{"inode":%d,"pos":%d,"file":%q}`, info.Sys().(*syscall.Stat_t).Ino, info.Size(), path)
}

func positionsOf(h *rig.Host) string {
	text, _ := os.ReadFile(h.Dir + "/position.json") // there is none at first
	return string(text)
}

func TestPositionsAreWrittenBack(t *testing.T) {
	const foreign = `{"inode":1,"pos":2,"file":"/another/source.log"}`
	h := rig.New(t).Configure(rig.MainJob, withPositionFile)
	rig.Write(t, h.Dir+"/position.json", "["+foreign+"]")
	h.Log("app.log", 10)
	h.Once()
	rig.Must(t, os.Rename(h.Path("app.log"), h.Path("app.log.1")))
	h.Log("app.log", 5)
	h.Once()
	if got, want := positionsOf(h), "["+foreign+","+atEnd(t, h.Path("app.log.1"))+","+atEnd(t, h.Path("app.log"))+"]"; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestNoPositionFileUnlessAskedFor(t *testing.T) {
	h := rig.New(t).Configure(rig.MainJob)
	h.Log("app.log", 10)
	h.Once()
	if _, err := os.Stat(h.Dir + "/.flume"); err == nil {
		t.Error("~/.flume was made")
	}
}

// After a crash the file still holds a position in content that is gone.
func TestStalePositionSkipsNothing(t *testing.T) {
	h := rig.New(t).Configure(rig.MainJob, withPositionFile, sink+"hdfs.rollCount = 5")
	h.Log("app.log", 50)
	h.Once()
	rig.Must(t, os.Truncate(h.Path("app.log"), 0))
	h.Log("app.log", 5)
	d := h.Start()
	d.AwaitPublished(5)
	d.Kill()
	h.Log("app.log", 100)
	h.Once()
	h.Check(h.Out)
}

func TestReturnAfterFlumeWentOn(t *testing.T) {
	h := rig.New(t).Configure(rig.MainJob, withPositionFile)
	h.Log("app.log", 10)
	early := atEnd(t, h.Path("app.log"))
	h.Log("app.log", 10)
	h.Once()
	sent := strings.Repeat(`{"Flume":"sent this"}`+"\n", 30)
	h.Append("app.log", sent)
	h.Append("app.new", sent)
	rig.Write(t, h.Dir+"/position.json", "["+atEnd(t, h.Path("app.log"))+","+atEnd(t, h.Path("app.new"))+"]")
	h.Log("app.log", 10)
	h.Log("app.new", 10)
	h.Once()
	rig.Write(t, h.Dir+"/position.json", "["+early+"]") // a position never moves back
	h.Once()
	h.Check(h.Out)
}
