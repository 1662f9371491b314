//go:build testbed

package formats_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"millrace/testbed/bed"
	"millrace/testbed/formats"
	"millrace/testbed/rig"
)

const someTime = "2024-03-05 12:00:00"

func TestHadoopReadsEveryFormatFromHDFS(t *testing.T) {
	cluster, readers, h := bed.HDFS(t), bed.ApacheFlume(t), newHost(t)
	dir := cluster.TempDir()
	h.Root = cluster.URL + dir
	// Each file then spans HDFS blocks as well as frames and the codecs' own blocks.
	rig.Write(t, h.Dir+"/hdfs-site.xml", "<configuration><property><name>dfs.blocksize</name><value>1048576</value></property></configuration>")
	h.Env = append(h.Env, "HADOOP_CONF_DIR="+h.Dir, "HADOOP_USER_NAME=millrace")
	cluster.FS("-put", h.Dir+"/line.avsc", dir+"/.line.avsc")

	random := rand.New(rand.NewPCG(6, 2))
	var lines []string
	for range 4000 {
		lines = append(lines, newLine(random, someTime, random.IntN(50), 0))
	}
	for _, noise := range []int{1, 100, 70_000, 300_000, 900_000, 5} {
		lines = append(lines, newLine(random, someTime, 0, noise))
	}
	h.Append("formats.log", strings.Join(lines, "\n")+"\n")
	var f flows
	f.everyFormat()
	h.Configure(strings.Replace(f.String(), "file://@DIR@/line.avsc", "hdfs://"+dir+"/.line.avsc", 1)).Once()

	checkBodies(t, readers.Records([]string{h.Root}, bed.NativeHadoop()), dir, formats.All, lines)

	// Without libhadoop, other code reads these.
	inJava := slices.DeleteFunc(slices.Clone(formats.All), func(f formats.Format) bool {
		return !slices.Contains([]string{"gzip", "deflate", "default", "bzip2"}, f.Name[strings.LastIndexByte(f.Name, '-')+1:]) || strings.HasPrefix(f.Name, "avro")
	})
	var urls []string
	for _, format := range inJava {
		urls = append(urls, h.Root+"/"+format.Name)
	}
	checkBodies(t, readers.Records(urls), dir, inJava, lines)
	checkWithTools(t, cluster.Download(dir))

	for line := range strings.Lines(cluster.FS("-stat", "%b %o", dir+"/*/2024-03-05/FlumeData*")) {
		var size, blockSize int
		if _, err := fmt.Sscan(line, &size, &blockSize); err != nil || size <= blockSize {
			t.Errorf("a file is not of several blocks: its size and block size are %s", line)
		}
	}
}

func TestEveryFormatSurvivesKill(t *testing.T) {
	readers, h := bed.ApacheFlume(t), newHost(t)
	var every flows
	every.everyFormat()
	text := every.String()
	for _, format := range formats.All { // the last run recovers files in a format that it no longer has
		text += "a1.sinks." + format.Name + ".hdfs.fileType = DataStream\n"
		for _, key := range []string{"hdfs.codeC", "serializer", "serializer.compressionCodec"} {
			text += "a1.sinks." + format.Name + "." + key + " =\n"
		}
	}
	random := rand.New(rand.NewPCG(6, 3))
	var lines []string
	write := func(count int) {
		start := len(lines)
		for range count {
			lines = append(lines, newLine(random, someTime, random.IntN(20), random.IntN(100)))
		}
		h.Append("formats.log", strings.Join(lines[start:], "\n")+"\n")
	}
	h.Configure(every.String())
	for round := range 3 {
		write(100)
		agent := h.Start()
		agent.AwaitStaged(100 * len(formats.All))
		// The kill is to fall after further frames are written, and most likely before their checkpoint.
		before := staged(h)
		write(3000)
		rig.Eventually(t, "more frames", func() bool {
			now := staged(h)
			maps.DeleteFunc(now, func(path string, size int64) bool { return size <= before[path] })
			return len(now) > round*len(formats.All)/4
		})
		agent.Kill()
	}
	h.Configure(text).Once()

	checkBodies(t, readers.Records([]string{h.Root}, bed.NativeHadoop()), h.Out, formats.All, lines)
	checkWithTools(t, h.Out)
	for _, file := range rig.Files(t, h.Out) {
		if filepath.Base(file)[0] == '.' {
			t.Errorf("%s was left behind", file)
		}
	}
}

// staged returns the sizes of the files that wait in the state directory.
func staged(h *rig.Host) map[string]int64 {
	sizes := map[string]int64{}
	_ = filepath.Walk(h.State, func(path string, info os.FileInfo, err error) error {
		if err == nil && filepath.Base(filepath.Dir(path)) == "staging" {
			sizes[path] = info.Size()
		}
		return nil // files come and go
	})
	return sizes
}
