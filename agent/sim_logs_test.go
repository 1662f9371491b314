package agent

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"time"

	"millrace/internal/fsys"
)

// fate is where a line must end up.
type fate struct {
	folder   string // or "" for the reject store
	optional bool   // written between a copy and its truncation, so its bytes may not survive
}

// simLogs is the application and its logrotate. All that it writes is durable at once.
type simLogs struct {
	*sim
	fate        map[string]fate
	unfinished  string // the rest of a half-written line
	generations int
	copied      bool // a copytruncate is half done
}

const liveLog = "/logs/app.log"

func (l *simLogs) append(path, text string) {
	info, err := l.disk.Lstat(path)
	open := l.disk.Update
	if err != nil {
		open = l.disk.Create
	}
	f, err := open(path)
	must(err)
	_, err = f.WriteAt([]byte(text), info.Size)
	must(err)
	must(f.Close())
	must(l.disk.Sync(path, "/logs"))
}

func (l *simLogs) lines() (text string) {
	for range 1 + l.random.IntN(6) {
		day := time.Date(1999, 12, 28+l.random.IntN(3), 23, 59, 59, 0, time.UTC)
		line := fmt.Sprintf(`{"id":%d,"ts":%d}`, len(l.fate), day.UnixMilli())
		f := fate{day.Format(time.DateOnly), l.copied}
		if l.oneIn(8) {
			line, f.folder = line[:len(line)-1], ""
		}
		l.fate[line], text = f, text+line+"\n"
	}
	return text
}

func (l *simLogs) write() {
	text := l.unfinished + l.lines()
	if l.unfinished = ""; l.oneIn(4) && !l.copied {
		cut := len(text) - 1 - l.random.IntN(12)
		text, l.unfinished = text[:cut], text[cut:]
	}
	l.note("append %q", text)
	l.append(liveLog, text)
}

func (l *simLogs) finish() {
	if l.copied {
		l.rotate()
	}
	l.append(liveLog, l.unfinished)
	l.unfinished = ""
}

func (l *simLogs) review(map[string][]string) {}

func (l *simLogs) rotate() {
	defer func() { must(l.disk.Sync("/logs")) }()
	if l.copied {
		l.note("truncate")
		f, err := l.disk.Update(liveLog)
		must(err)
		must(f.Truncate(0))
		must(f.Close())
		must(l.disk.Sync(liveLog))
		l.copied = false
		return
	}
	if l.oneIn(2) {
		return
	}
	copies := l.oneIn(3)
	if l.unfinished == "\n" && !copies { // a log may end without its newline
		l.unfinished = ""
	}
	l.finish()
	time.Sleep(time.Millisecond)
	l.shift()
	if copies {
		l.note("copy")
		content, err := fsys.ReadFile(l.disk, liveLog)
		must(err)
		l.append(liveLog+".1", string(content))
		l.copied = true
	} else {
		l.note("rename")
		must(l.disk.Rename(liveLog, liveLog+".1"))
		if content, _ := fsys.ReadFile(l.disk, liveLog+".1"); l.oneIn(3) && bytes.HasSuffix(content, []byte("\n")) {
			l.append(liveLog+".1", l.lines()) // the writer has not reopened yet
		}
		l.append(liveLog, "")
	}
	time.Sleep(time.Millisecond)
}

// shift frees the name app.log.1, and may compress the file that had it.
func (l *simLogs) shift() {
	for n := l.generations; n > 0; n-- {
		for _, suffix := range []string{"", ".gz"} {
			_ = l.disk.Rename(fmt.Sprintf("%s.%d%s", liveLog, n, suffix), fmt.Sprintf("%s.%d%s", liveLog, n+1, suffix)) // one of the two exists
		}
	}
	if l.generations++; l.generations == 1 || l.oneIn(2) {
		return
	}
	l.note("compress")
	const plain = liveLog + ".2"
	content, err := fsys.ReadFile(l.disk, plain)
	must(err)
	info, err := l.disk.Lstat(plain)
	must(err)
	var packed strings.Builder
	w, _ := gzip.NewWriterLevel(&packed, gzip.HuffmanOnly)
	_, _ = w.Write(content)
	must(w.Close())
	l.append(plain+".gz", packed.String())
	must(l.disk.SetModified(plain+".gz", info.Modified))
	must(l.disk.Remove(plain))
}
