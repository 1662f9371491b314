//go:build testbed

package formats_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"millrace/testbed/bed"
	"millrace/testbed/formats"
	"millrace/testbed/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// flows builds one configuration of many flows, which Flume and millrace both run.
type flows struct {
	sources, sinks []string
	keys           strings.Builder
}

func (f *flows) set(prefix string, lines ...string) {
	for _, line := range lines {
		f.keys.WriteString(prefix + line + "\n")
	}
}

// source tails a file into the channels of the given sinks. An interceptor is
// its keys, divided by semicolons; before those comes one that sets the time.
func (f *flows) source(name, file string, sinks []string, interceptors ...string) {
	f.sources = append(f.sources, name)
	prefix, names := "a1.sources."+name+".", ""
	for i, keys := range append([]string{`type = regex_extractor; regex = at=(\\S+ \\S+); serializers = s; serializers.s.name = timestamp; ` +
		`serializers.s.type = org.apache.flume.interceptor.RegexExtractorInterceptorMillisSerializer; serializers.s.pattern = YYYY-MM-dd HH:mm:ss`}, interceptors...) {
		names += fmt.Sprintf(" i%d", i)
		f.set(fmt.Sprintf("%sinterceptors.i%d.", prefix, i), strings.Split(keys, "; ")...)
	}
	f.set(prefix, "type = TAILDIR", "filegroups = f", "filegroups.f = @IN@/"+file, "positionFile = @DIR@/"+name+".json",
		"batchSize = 1000", "interceptors ="+names, "channels = "+strings.Join(sinks, " "))
}

func (f *flows) sink(name string, keys ...string) {
	f.sinks = append(f.sinks, name)
	f.set("a1.channels."+name+".", "type = memory", "capacity = 1000", "transactionCapacity = 1000")
	f.set("a1.sinks."+name+".", append(keys, "channel = "+name)...)
}

func (f *flows) hdfsSink(name string, keys ...string) {
	f.sink(name, append([]string{"type = hdfs", "hdfs.path = @OUT@/" + name + "/%Y-%m-%d", "hdfs.timeZone = UTC",
		"hdfs.rollCount = 0", "hdfs.rollSize = 0", "hdfs.rollInterval = 0"}, keys...)...)
}

// everyFormat writes formats.log in each format, to a folder of the format's name.
func (f *flows) everyFormat(keys ...string) {
	var names []string
	for _, format := range formats.All {
		names = append(names, format.Name)
		f.hdfsSink(format.Name, keys...)
		f.keys.WriteString(format.Keys(format.Name))
	}
	f.source("formats", "formats.log", names, "type = static; key = dc; value = east")
}

func (f *flows) String() string {
	return fmt.Sprintf("a1.sources = %s\na1.channels = %s\na1.sinks = %[2]s\n%s", strings.Join(f.sources, " "), strings.Join(f.sinks, " "), &f.keys)
}

const zone = "Asia/Shanghai"

func newHost(t *testing.T) *rig.Host {
	h := rig.New(t)
	h.Env = []string{"TZ=" + zone}
	rig.Write(t, h.Dir+"/line.avsc", formats.LineSchema)
	return h
}

// newLine returns a line that is also a value of formats.LineSchema, with about the given number of random bytes.
func newLine(random *rand.Rand, at string, words, noise int) string {
	text := fmt.Appendf(nil, "at=%s id=%x", at, random.Uint64())
	for range words {
		text = fmt.Appendf(text, " 商品=%d", random.IntN(40))
	}
	for range noise {
		if c := byte(random.Uint32()); c != '\n' {
			text = append(text, c)
		}
	}
	for {
		text = append(text, '.')
		if size := string(binary.AppendVarint(nil, int64(len(text)))); !strings.Contains(size, "\n") {
			return size + string(text)
		}
	}
}

// checkBodies fails the test unless each wanted format's folder under root has exactly the given lines, in order.
func checkBodies(t *testing.T, records []bed.FileRecord, root string, wanted []formats.Format, lines []string) {
	t.Helper()
	got := map[string][]string{}
	for _, r := range records {
		name, _, _ := strings.Cut(strings.TrimPrefix(r.Path, root+"/"), "/")
		if _, body, found := strings.Cut(r.Body, "} "); found && name == "header_and_text" && r.Body[0] == '{' {
			r.Body = body
		}
		got[name] = append(got[name], r.Body)
	}
	for _, format := range wanted {
		if strings.Join(got[format.Name], "\n") != strings.Join(lines, "\n") {
			t.Errorf("%s: its %d records are not the %d lines", format.Name, len(got[format.Name]), len(lines))
		}
	}
}

// checkWithTools has the lzop and bzip2 programs test their files under dir.
func checkWithTools(t *testing.T, dir string) {
	t.Helper()
	for _, tool := range []string{"lzop", "bzip2"} {
		files, _ := filepath.Glob(dir + "/text-" + tool + "/*/*." + map[string]string{"lzop": "lzo", "bzip2": "bz2"}[tool])
		if out, err := exec.Command(tool, append([]string{"-qt"}, files...)...).CombinedOutput(); err != nil || len(out) > 0 || len(files) == 0 {
			t.Errorf("%s -t on %d files: %v\n%s", tool, len(files), err, out)
		}
	}
}
