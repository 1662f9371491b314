package spooldir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"millrace/internal/fsys"
	"millrace/source/internal/sourcetest"
	"millrace/testbed/rig"
)

type spool struct {
	*sourcetest.Agent
	t   testing.TB
	dir string
	age time.Duration
}

func newSpool(t testing.TB) *spool {
	s := &spool{t: t, dir: t.TempDir(), age: time.Hour}
	s.Agent = sourcetest.New(t)
	s.Once = true
	return s
}

// put adds a file that has long been finished, and is younger than those before.
func (s *spool) put(name, text string) *spool {
	path := filepath.Join(s.dir, name)
	s.age -= time.Second
	rig.Must(s.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644), os.Chtimes(path, time.Time{}, time.Now().Add(-s.age))))
	return s
}

func (s *spool) start(keys ...string) *spool {
	s.t.Helper()
	s.Stop()
	s.Start("spooldir", append(keys, "spoolDir = "+s.dir, "pollDelay = 10")...)
	return s
}

// holds checks the names of all files, once the source has stopped.
func (s *spool) holds(want ...string) {
	s.t.Helper()
	s.Stop()
	var got []string
	rig.Must(s.t, fs.WalkDir(os.DirFS(s.dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			got = append(got, path)
		}
		return err
	}))
	if !slices.Equal(got, want) {
		s.t.Errorf("the folder has %q, want %q", got, want)
	}
}

func TestText(t *testing.T) {
	check := func(text, keys string, want ...string) {
		t.Helper()
		newSpool(t).put("a", text).start(strings.Split(keys, ";")...).Expect(want...)
	}
	long := strings.Repeat("x", 3*chunkSize)
	check("\xEF\xBB\xBFa\r\n\n\xFF\n"+long+"\nlast", "", "a", "", "\xFF", long, "last")
	check("", "")
	check("\xEF\xBB\xBF", "")
	check("\xFF\xFEa\x00\r\x00\n\x00\x46\x55", "inputCharset=GBK", "a", "商")
	check("\xC9\xCC\n", "inputCharset=GBK", "商")
	check("商\n", "deserializer.outputCharset=GBK", "\xC9\xCC")
	check("a\xFFb\n\uFFFD\n", "decodeErrorPolicy=FAIL", "!undecodable a\xFFb", "\uFFFD")
	check("a\xFFb\n", "decodeErrorPolicy=REPLACE", "a\uFFFDb")
	check("a\xFFb\n", "decodeErrorPolicy=IGNORE", "ab")
	check("a\xFF\n", "decodeErrorPolicy=IGNORE;inputCharset=GBK", "a")
	check("一二三四五\nab\n\n", "deserializer.maxLineLength=2", "一二", "三四", "五", "ab", "")
	check("a\n"+long+"\nb\n", "maxLineBytes=10", "a", "!line_too_long "+long[:64<<10], "b")
	check("a\n\x00b", "deserializer="+blobClass, "a\n\x00b")
	check("four", "deserializer=BLOB;deserializer.maxBlobLength=3", "!too_large four")
}

func TestChoiceOfFiles(t *testing.T) {
	s := newSpool(t)
	for _, name := range []string{"z.log", "sub/b.log", "a.log", ".hidden.log", "a.txt", "skip/c.log", "old.log.done"} {
		s.put(name, name)
	}
	rig.Must(t, errors.Join(os.Symlink(s.dir, s.dir+"/loop.log"), os.Symlink(s.dir+"/a.txt", s.dir+"/link.log"), os.Symlink("gone", s.dir+"/x.log")))
	s.start("recursiveDirectorySearch=true", "includePattern=.*log.*", "ignorePattern=skip", "fileSuffix=.done", "consumeOrder=youngest")
	if got := s.Take(9); !slices.Equal(got, []string{"a.txt", "a.log", "sub/b.log", "z.log"}) {
		t.Error(got)
	}
	s.holds(".hidden.log", "a.log.done", "a.txt", "link.log.done", "loop.log", "old.log.done", "skip/c.log", "sub/b.log.done", "x.log", "z.log.done")
	s.start("includePattern=a.txt", "fileHeader=true", "basenameHeader=true", "basenameHeaderKey=name").Expect("map[file:" + s.dir + "/a.txt name:a.txt] a.txt")
}

func TestMarkedOnlyWhenDurable(t *testing.T) {
	s := newSpool(t).put("a", "1\n").start()
	s.Next()
	s.holds("a")
	s.start().Expect("1")
	s.put("a", "1\n").start().Expect("1")
	s.holds("a.1.COMPLETED", "a.COMPLETED")
	if len(s.Load()) > 0 {
		t.Errorf("the ledger still has %q", s.Load())
	}
}

func TestDeleteSparesWhatWasNotRead(t *testing.T) {
	s := newSpool(t).put("a", "1\n").put("b", "too long\n")
	s.start("deletePolicy=immediate", "maxLineBytes=3").Expect("1", "!line_too_long too long")
	s.holds("b.COMPLETED")
}

func TestNotesInTheTrackerFolder(t *testing.T) {
	keys := []string{"trackingPolicy=tracker_dir", "trackerDir=notes", "recursiveDirectorySearch=true"}
	s := newSpool(t).put("byFlume", "old\n").put("notes/byFlume.COMPLETED", "").put("sub/a", "1\n")
	s.start(keys...).Expect("1")
	s.start(keys...).Expect()
	s.put("sub/a", "1\n2\n").start(keys...).Expect("2")
	s.put("sub/a", "3\n").put("byFlume", "new\n").start(keys...).Expect("3", "new")
	s.holds("byFlume", "notes/byFlume.COMPLETED", "notes/sub/a.COMPLETED", "sub/a")
}

func TestChangeBeforeTheMark(t *testing.T) {
	for text, want := range map[string][]string{"1\n2\n": {"2"}, "3\n": {"3"}, "": nil, "1\n": nil} {
		s := newSpool(t).put("a", "1\n").start()
		s.Checkpoint(s.Next())
		s.put("a", text).start().Expect(want...)
		s.holds("a.COMPLETED")
	}
}

func TestFileThatIsStillWritten(t *testing.T) {
	s := newSpool(t)
	s.Once = false
	rig.Write(t, s.dir+"/a.part", "1\nha")
	s.start("settleTime=30m").Expect("1")
	s.put("b", "other\n").Expect("other")
	s.Stop()
	rig.Must(t, os.Rename(s.dir+"/a.part", s.dir+"/a"))
	s.put("a", "1\nhalf").start("settleTime=30m").Expect("half")
	s.holds("a.COMPLETED", "b.COMPLETED")
}

func TestHandOverWithFlume(t *testing.T) {
	const tracker = ".flumespool/" + trackerName
	s := newSpool(t).put("a", "1\n2\n"+strings.Repeat("x", chunkSize)+"\n")
	s.put(tracker, string(encodeTracker(s.dir+"/a", 2))+"torn").start()
	if got := s.Take(1); !slices.Equal(got, []string{"2"}) {
		t.Errorf("got %.9q", got)
	}
	s.Stop()
	f, err := openFile(fsys.OS{}, filepath.Join(s.dir, tracker))
	rig.Must(t, err)
	if path, offset, err := readTracker(f); path != s.dir+"/a" || offset != 4 || errors.Join(err, f.Close()) != nil {
		t.Error("left for Flume:", path, offset, err)
	}

	s.start().Expect(strings.Repeat("x", chunkSize))
	s.Crash()
	s.put("a", "a new file\n").start().Expect("a new file")
	s.holds("a.1.COMPLETED", "a.COMPLETED")

	s.put("a", "1\n").put(tracker, "").start().Expect("1")
	s.put(tracker, string(encodeTracker(s.dir+"/a", 2))).put("a", "younger\n").start().Expect("younger")
}
