//go:build testbed

package formats_test

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"millrace/testbed/bed"
	"millrace/testbed/rig"
)

const flumeInterceptor = "org.apache.flume.interceptor."

// interceptorCases are chains of interceptors, by name.
var interceptorCases = map[string][]string{
	"timestamp":           {"type = timestamp; headerName = seen", "type = " + flumeInterceptor + "TimestampInterceptor$Builder; preserveExisting = true"},
	"host":                {"type = host", "type = host; useIP = false; hostHeader = name", "type = static; key = kept", "type = HOST; hostHeader = kept; preserveExisting = true"},
	"static":              {"type = static", "type = static; value = second", "type = static; key = dc; value = a", "type = static; key = dc; value = \\u4e1c; preserveExisting = false"},
	"many-headers":        manyHeaders(),
	"remove_header":       append(manyHeaders()[:11], `type = remove_header; withName = h0; fromList = h1 , h2,h10; matching = h[4-6]|1`, `type = remove_header; fromList = h7|h8; fromListSeparator = \\|`),
	"regex_filter":        {`type = regex_filter; regex = (?<!WARN )user=\\p{Lower}++\\d|LAST`},
	"regex_filter-not":    {`type = regex_filter; regex = (?i)\\Qwarn\\E|(\\d)\\1$; excludeEvents = true`},
	"regex_extractor":     {`type = regex_extractor; regex = (?<level>INFO|WARN) user=(\\S+) (\\S+); serializers = a b; serializers.a.name = level; serializers.b.name = user; serializers.b.type = DEFAULT`},
	"search_replace":      {`type = search_replace; searchPattern = user=(?<name>\\p{L}+)(\\d); replaceString = \\$$2 ${name}`, `type = search_replace; searchPattern = \\d*$; replaceString = #`, `type = search_replace; searchPattern = \\bINFO\\b`},
	"search_replace-8859": {`type = search_replace; searchPattern = [\\u0080-\\u00ff]; replaceString = \\u00e9; charset = ISO-8859-1`},
	"uuid":                {"type = org.apache.flume.sink.solr.morphline.UUIDInterceptor$Builder; prefix = web-"},
}

// manyHeaders are enough to make a HashMap grow.
func manyHeaders() (chain []string) {
	for i := range 14 {
		chain = append(chain, fmt.Sprintf("type = static; key = h%d", i))
	}
	return chain
}

// The last line of each input is alone in its day.
const lastTime, lastDay = "2025-01-01 12:00:00", "2025-01-01"

func TestSameAsFlume(t *testing.T) {
	flume, h := bed.ApacheFlume(t), newHost(t)
	random := rand.New(rand.NewPCG(6, 1))
	for i := range 200 {
		at := fmt.Sprintf("2024-03-06 %02d:59:%02d", 7+random.IntN(2), i%60) // on both sides of midnight in UTC
		h.Append("formats.log", newLine(random, at, random.IntN(30), random.IntN(40))+"\n")
		h.Append("text.log", fmt.Sprintf("at=%s %s user=%s%d n=%d\n", at,
			[]string{"INFO", "WARN", "DEBUG"}[random.IntN(3)], []string{"ann", "Bo", "李"}[random.IntN(3)], random.IntN(9), random.IntN(200)))
	}
	h.Append("formats.log", newLine(random, lastTime+" LAST", 0, 0)+"\n")
	h.Append("text.log", "at="+lastTime+" LAST\n")

	var f flows
	closeSoon := []string{"hdfs.idleTimeout = 2", "hdfs.batchSize = 1000"}
	f.everyFormat(closeSoon...)
	for name, chain := range interceptorCases {
		f.hdfsSink(name, append(closeSoon, "hdfs.fileType = DataStream", "serializer = header_and_text")...)
		f.source(name, "text.log", []string{name}, chain...)
	}
	f.hdfsSink("avro-literal", append(closeSoon, "hdfs.fileType = DataStream", "hdfs.fileSuffix = .avro",
		"serializer = org.apache.flume.sink.hdfs.AvroEventSerializer$Builder", "serializer.compressionCodec = deflate")...)
	f.hdfsSink("no-newline", append(closeSoon, "hdfs.fileType = DataStream", "serializer.appendNewline = false")...)
	f.sink("roll", "type = file_roll", "sink.directory = @OUTDIR@/roll", "sink.rollInterval = 0", "sink.pathManager.prefix = app-", "sink.pathManager.extension = log")
	f.sink("roll-avro", "type = file_roll", "sink.directory = @OUTDIR@/roll-avro", "sink.rollInterval = 0", "sink.serializer = avro_event", "sink.pathManager = ROLLTIME")
	f.source("others", "formats.log", []string{"avro-literal", "no-newline", "roll", "roll-avro"},
		`type = static; key = flume.avro.schema.literal; value = {"type": "record", "name": "Other", "fields": [{"name": "raw", "type": "bytes"}]}`)

	theirs := t.TempDir()
	rig.Must(t, os.Mkdir(theirs+"/roll", 0o755))
	rig.Must(t, os.Mkdir(theirs+"/roll-avro", 0o755))
	agent := flume.Start(strings.NewReplacer("@IN@", h.In, "@OUT@", "file://"+theirs, "@OUTDIR@", theirs, "@DIR@/line", h.Dir+"/line", "@DIR@", t.TempDir()).Replace(f.String()),
		"-Duser.timezone="+zone, bed.NativeHadoop())
	h.Configure(strings.ReplaceAll(f.String(), "@OUTDIR@", h.Out)).Once()
	for _, sink := range f.sinks {
		rig.Eventually(t, "Flume to finish "+sink, func() bool { return finished(theirs + "/" + sink) })
	}
	agent.Stop()

	records := flume.Records([]string{"file://" + theirs, h.Root}, bed.NativeHadoop())
	want, got := byBucket(records, theirs), byBucket(records, h.Out)
	for _, sink := range f.sinks {
		if len(want[sink]) == 0 {
			t.Errorf("%s: Flume wrote nothing", sink)
		}
		for i := range max(len(want[sink]), len(got[sink])) {
			if w, g := append(want[sink], "")[min(i, len(want[sink]))], append(got[sink], "")[min(i, len(got[sink]))]; w != g {
				t.Errorf("%s: record %d:\nFlume    %.400q\nmillrace %.400q", sink, i, w, g)
				break
			}
		}
	}
}

// finished reports whether Flume has written the last line to a sink's folder, and has no file in use there.
func finished(dir string) bool {
	var last, inUse bool
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			data, _ := os.ReadFile(path)
			last = last || strings.Contains(path, lastDay) || strings.Contains(dir, "/roll") && strings.Contains(string(data), "LAST")
			inUse = inUse || strings.Contains(entry.Name(), ".tmp")
		}
		return err
	})
	return err == nil && last && !inUse
}

var (
	fileNumber = regexp.MustCompile(`\d{13,14}(-\w+)?`)
	byChance   = regexp.MustCompile(`seen=\d{13}|id=web-[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}`)
)

// byBucket describes each sink's records under root, bucket by bucket, without what differs from run to run.
func byBucket(records []bed.FileRecord, root string) map[string][]string {
	sinks := map[string][]string{}
	for _, r := range slices.DeleteFunc(slices.Clone(records), func(r bed.FileRecord) bool { return !strings.HasPrefix(r.Path, root+"/") }) {
		sink, file, _ := strings.Cut(r.Path[len(root)+1:], "/")
		sinks[sink] = append(sinks[sink], strings.Join([]string{fileNumber.ReplaceAllString(file, "N"), r.Kind, r.Key, byChance.ReplaceAllString(r.Body, "*")}, " | "))
	}
	return sinks
}
