package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"millrace/testbed/rig"
)

const fileChannel = "a1.channels.c1.type = file"

func init() {
	rows = append(rows,
		row{name: "main/bare-gjson-loop", run: func(t *trial) usage {
			t.read(mainShape())
			defer t.verify()
			return t.start(baseline("bare", filepath.Join(t.in.dir, "app.0.log"), t.out)).wait()
		}},
		row{name: "main/folder", against: "main/bare-gjson-loop", run: toFolder(mainShape)},
		row{name: "main/folder-gzip", against: "main/folder", run: withGzipNote(toFolder(mainShape, rig.Gzip))},
		row{name: "main/folder-file-channel", against: "main/folder", run: toFolder(mainShape, fileChannel)},
		row{name: "main/hdfs", against: "main/folder", needs: "TESTBED_HDFS", run: toHDFS(byMillrace)},
		row{name: "main/hdfs-gzip", against: "main/hdfs", needs: "TESTBED_HDFS", run: withGzipNote(toHDFS(byMillrace, rig.Gzip))},
		row{name: "main/hdfs-file-channel", against: "main/hdfs", needs: "TESTBED_HDFS", run: toHDFS(byMillrace, fileChannel)},
		row{name: "large/folder-10x", against: "main/folder", run: toFolder(func() shape { return shape{Lines: 10 * *lines} })},
	)
}

// toFolder measures the main job, with further keys, from an input to a local folder.
func toFolder(in func() shape, keys ...string) func(*trial) usage {
	return func(t *trial) usage {
		t.read(in())
		used := t.once(append([]string{rig.MainJob}, keys...)...)
		t.verify()
		used.note = fmt.Sprintf("%d MB in, %d MB out", t.in.days.Total().Bytes/1e6, t.stored()/1e6)
		return used
	}
}

func toHDFS(run engine, keys ...string) func(*trial) usage {
	return func(t *trial) usage {
		t.read(mainShape())
		used := inHDFS(run)(t, job{config: append([]string{rig.MainJob}, keys...), want: t.in.days})
		t.verify()
		return used
	}
}

// cluster is a trial's folder in the testbed's HDFS.
type cluster struct {
	*hdfs.Client
	dir, local string
}

// useHDFS makes @OUT@ a new folder in HDFS.
func (t *trial) useHDFS() cluster {
	url := os.Getenv("TESTBED_HDFS")
	client, err := hdfs.New(url[len("hdfs://"):])
	must(err)
	c := cluster{client, fmt.Sprintf("/tmp/bench-%d", time.Now().UnixNano()), t.out}
	must(client.MkdirAll(c.dir, 0o777))
	t.root = url + c.dir
	return c
}

// fetch moves the folder's content to the trial's out.
func (c cluster) fetch() {
	must(c.Walk(c.dir, func(path string, info os.FileInfo, err error) error {
		switch local := c.local + path[len(c.dir):]; {
		case err != nil:
			return err
		case info.IsDir():
			return os.MkdirAll(local, 0o755)
		default:
			return c.CopyToLocal(path, local)
		}
	}))
	must(c.RemoveAll(c.dir))
	must(c.Close())
}
