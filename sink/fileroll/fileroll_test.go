package fileroll

import (
	"regexp"
	"testing"

	"millrace/testbed/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const job = `a1.sources = r1
a1.channels = c1
a1.sinks = k1
a1.sources.r1.type = TAILDIR
a1.sources.r1.filegroups = f1
a1.sources.r1.filegroups.f1 = @IN@/app.*
a1.sources.r1.channels = c1
a1.channels.c1.type = memory
a1.sinks.k1.type = org.apache.flume.sink.RollingFileSink
a1.sinks.k1.channel = c1
a1.sinks.k1.sink.directory = @DIR@/out`

func TestEachLineArrivesOnceUnderFlumesNames(t *testing.T) {
	h := rig.New(t)
	h.Append("app.log", h.Expect(".", "first"))
	agent := h.Configure(job, "a1.sinks.k1.sink.rollInterval = 1").Start()
	agent.AwaitPublished(1)
	agent.Kill()

	h.Append("app.log", h.Expect(".", "second"))
	h.Configure(job, "a1.sinks.k1.sink.pathManager = ROLLTIME", "a1.sinks.k1.sink.pathManager.prefix = app-", "a1.sinks.k1.sink.pathManager.extension = log").Once()
	h.Check(h.Out)
	files := rig.Files(t, h.Out)
	if len(files) != 2 || !regexp.MustCompile(`^\d{13}-\w+ app-\d{14}-\w+\.log$`).MatchString(files[0]+" "+files[1]) {
		t.Errorf("the files are %q", files)
	}
}

func TestAnUnfitEventIsRejected(t *testing.T) {
	h := rig.New(t)
	h.Append("line.avsc", `"string"`)
	h.Append("app.log", "\x04hi\nnot Avro\n")
	h.Configure(job, "a1.sinks.k1.sink.serializer = avro", "a1.sinks.k1.sink.serializer.schemaURL = file://@IN@/line.avsc").Once()
	rejects, err := h.Run("rejects", "--state-dir", h.State)
	rig.Must(t, err)
	rig.Contains(t, rejects, `"not_avro"`, `"not Avro"`, `"k1"`)
	if files := rig.Files(t, h.Out); len(files) != 1 {
		t.Errorf("the files are %q", files)
	}
}
