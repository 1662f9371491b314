package main

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"millrace/testbed/rig"
)

// Each command on a small input, and on one with a hundred times the lines, files and buckets.
func init() {
	for _, c := range []struct {
		name string
		run  func(*trial) usage
	}{
		{"check", checkCommand}, {"test", testCommand}, {"rejects", rejectsCommand}, {"status", statusCommand},
		{"buckets", bucketsCommand}, {"audit", auditCommand}, {"compact", compactCommand},
	} {
		at := func(scale int) func(*trial) usage {
			return func(t *trial) usage {
				t.read(shape{Lines: scale * max(*lines/1000, 100), Files: 10 * scale, Invalid: 0.2, Shuffled: time.Duration(scale) * 24 * time.Hour})
				return c.run(t).noting("%d lines, %d days", t.in.lines, len(t.in.days))
			}
		}
		small := "command/" + c.name + "-small"
		rows = append(rows, row{name: small, run: at(1)}, row{name: "command/" + c.name + "-large", against: small, run: at(100)})
	}
}

// command measures a subcommand that must succeed, and returns what it printed.
func (t *trial) command(args ...string) (usage, string) {
	p := t.start(t.millrace(args...))
	return p.wait(), p.output()
}

func checkCommand(t *trial) usage {
	used, _ := t.command("check", "--connect", "-f", t.write("agent.conf", rig.MainJob))
	return used
}

func testCommand(t *trial) usage {
	sample := t.write("sample.log", string(bytes.Join(t.lines(), []byte("\n"))), "")
	used, output := t.command("test", "-f", t.write("agent.conf", rig.MainJob), sample)
	expect(int64(strings.Count(output, `"outcome":"delivered"`)), t.in.days.Total().Lines)
	return used
}

func rejectsCommand(t *trial) usage {
	t.once(rig.MainJob)
	used, output := t.command("rejects", "--state-dir", t.state())
	expect(int64(strings.Count(output, `"reason":`)), t.in.lines-t.in.days.Total().Lines)
	return used
}

func statusCommand(t *trial) usage {
	agent := t.start(t.agent([]string{rig.MainJob}))
	agent.untilLogged("following files")
	used, output := t.command("status", "--json", "--state-dir", t.state())
	expect(gjson.Valid(output) && strings.Contains(output, `"k1"`), true)
	agent.stop()
	return used
}

// publish fills out with small files, and the books that the commands read.
func (t *trial) publish() {
	t.once(rig.MainJob, "a1.sinks.k1.hdfs.successMarker = true", fmt.Sprint("a1.sinks.k1.hdfs.rollCount = ", t.in.lines/int64(10*len(t.in.days))))
}

func bucketsCommand(t *trial) usage {
	t.publish()
	used, output := t.command("buckets", "--json", t.root)
	var events int64
	for bucket := range strings.Lines(output) {
		events += gjson.Get(bucket, "events").Int()
	}
	expect(events, t.in.days.Total().Lines)
	return used
}

func auditCommand(t *trial) usage {
	t.publish()
	used, _ := t.command("audit", t.root)
	t.verify()
	return used
}

func compactCommand(t *trial) usage {
	t.publish()
	for day := range t.in.days { // the agent marks no day from before its first start
		t.write(filepath.Join("out", day, "_SUCCESS"))
	}
	count := func() int {
		files, err := filepath.Glob(filepath.Join(t.out, "2*", "[^_.]*"))
		must(err)
		return len(files)
	}
	before := count()
	used, output := t.command("compact", t.root)
	if count() >= before {
		must(fmt.Errorf("nothing was merged:\n%s", output))
	}
	t.verify()
	return used.noting("%d files into %d", before, count())
}
