package main

import (
	"embed"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

//go:embed peers
var peerFiles embed.FS

func init() {
	rows = append(rows,
		row{name: "peer/rsyslog", against: "main/folder", needs: "rsyslogd", peer: true, run: rsyslog("0", ".log")},
		row{name: "peer/rsyslog-gzip", against: "main/folder-gzip", needs: "rsyslogd", peer: true, run: withGzipNote(rsyslog("6", ".gz"))},
		row{name: "peer/fluent-bit", against: "main/folder", needs: "fluent-bit", peer: true, run: func(t *trial) usage {
			t.read(mainShape())
			return t.daemon(exec.Command("fluent-bit", "-c", t.write("fluent-bit.yaml", peerFile("fluent-bit.yaml"))))
		}},
	)
}

func peerFile(name string) string {
	text, err := peerFiles.ReadFile("peers/" + name)
	must(err)
	return string(text)
}

func rsyslog(level, suffix string) func(*trial) usage {
	return func(t *trial) usage {
		t.read(mainShape())
		config := strings.NewReplacer("@LEVEL@", level, "@SUFFIX@", suffix).Replace(peerFile("rsyslog.conf"))
		c := exec.Command("rsyslogd", "-n", "-i", filepath.Join(t.dir, "pid"), "-f", t.write("rsyslog.conf", config))
		allocator := "no jemalloc"
		if found, _ := filepath.Glob("/usr/lib/*/libjemalloc.so.2"); found != nil {
			c.Env, allocator = append(os.Environ(), "LD_PRELOAD="+found[0]), "jemalloc"
		}
		return t.daemon(c).noting("%s", allocator)
	}
}

// daemon measures a peer that writes to out and never exits. Its wall time ends when out last grew.
func (t *trial) daemon(c *exec.Cmd) usage {
	p := t.start(c)
	var size int64
	var grew time.Time
	p.until("the end of its output", func() bool {
		if now := t.stored(); now != size {
			size, grew = now, time.Now()
		}
		return size > 0 && time.Since(grew) > 3*time.Second
	})
	used := p.stop()
	used.wall = grew.Sub(p.began)
	t.verify()
	return used
}
