//go:build testbed

package clustertest

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"millrace/component"
	"millrace/internal/fsys"
	"millrace/sink/store"
	_ "millrace/sink/store/native"
	"millrace/sink/store/storetest"
	_ "millrace/sink/store/webhdfs"
	"millrace/testbed/bed"
	"millrace/testbed/rig"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// target is a store on a cluster, and the files published through it so far.
type target struct {
	storetest.Target
	t         testing.TB
	url       string
	published []store.File
}

func settings(c *bed.Cluster) store.Settings {
	return store.Settings{Disk: fsys.OS{}, CallTimeout: 20 * time.Second, KerberosPrincipal: c.Principal, KerberosKeytab: c.Keytab}
}

// impatient suits a test that waits for a timeout.
func impatient(c *bed.Cluster) store.Settings {
	s := settings(c)
	s.CallTimeout = 4 * time.Second
	return s
}

func open(t testing.TB, c *bed.Cluster, url string, settings store.Settings) *target {
	t.Helper()
	s, err := store.Open(url, settings)
	rig.Must(t, err)
	t.Cleanup(func() { rig.Must(t, s.Close()) })
	root := c.TempDir()
	return &target{Target: storetest.Target{Store: s, Root: root, Fetch: func() string { return c.Download(root) }}, t: t, url: url}
}

// both opens the native store and the WebHDFS one, so that one fault serves both.
func both(t testing.TB, c *bed.Cluster, settings store.Settings) []*target {
	t.Helper()
	return []*target{open(t, c, c.URL, settings), open(t, c, c.WebURL, settings)}
}

func (s *target) stage(size int) store.File {
	return storetest.Stage(s.t, s.Root, fmt.Sprint("events-", len(s.published)), size)
}

// succeeds publishes a file at the first call.
func (s *target) succeeds(size int) store.File {
	s.t.Helper()
	f := s.stage(size)
	s.Publish(s.t, f)
	s.published = append(s.published, f)
	return f
}

// persists publishes a file as the agent would: repeating each step until it succeeds.
func (s *target) persists(size int) {
	s.t.Helper()
	f, token := s.stage(size), ""
	eventually(s.t, func() (err error) {
		token, err = s.Upload(s.t.Context(), f)
		return err
	})
	eventually(s.t, func() error { return s.Commit(s.t.Context(), f, token) })
	s.published = append(s.published, f)
}

// fails expects an upload to fail with the path, the given words and advice.
func (s *target) fails(words ...string) {
	s.t.Helper()
	f := s.stage(1000)
	_, err := s.Upload(s.t.Context(), f)
	wantAdvice(s.t, err, append(words, s.url+f.Path())...)
}

func (s *target) holdsOnlyPublished() { s.t.Helper(); s.Expect(s.t, s.published...) }

// sweep removes what a daemon may have written after its call was given up.
func (s *target) sweep() {
	s.t.Helper()
	for _, f := range s.published {
		rig.Must(s.t, s.Sweep(s.t.Context(), f, ""))
	}
}

func wantAdvice(t testing.TB, err error, words ...string) {
	t.Helper()
	if component.Remedy(err) == "" {
		t.Fatalf("got %v, want an error with advice", err)
	}
	t.Log(err)
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("the error lacks %q", word)
		}
	}
	if strings.Contains(err.Error(), "delegation=") || strings.Contains(err.Error(), "\n") {
		t.Error("the error holds a token or a stack trace")
	}
}

func eventually(t testing.TB, try func() error) {
	t.Helper()
	deadline := time.Now().Add(90 * time.Second)
	for err := try(); err != nil; err = try() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// override gives the test the cluster's settings with some KEY=VALUE changes.
func override(t testing.TB, c *bed.Cluster, changes ...string) {
	xml := fmt.Sprintf(`<configuration xmlns:xi="http://www.w3.org/2001/XInclude">
		<xi:include href="%[1]s/core-site.xml"/><xi:include href="%[1]s/hdfs-site.xml"/>`, c.ConfDir)
	for _, change := range changes {
		key, value, _ := strings.Cut(change, "=")
		xml += fmt.Sprintf("<property><name>%s</name><value>%s</value></property>", key, value)
	}
	dir := t.TempDir()
	rig.Write(t, filepath.Join(dir, "core-site.xml"), xml+"</configuration>")
	c.Setenv()
	t.Setenv("HADOOP_CONF_DIR", dir)
}

func wantStat(t testing.TB, c *bed.Cluster, path, format, want string) {
	t.Helper()
	if got := strings.TrimSpace(c.FS("-stat", format, path)); got != want {
		t.Errorf("stat %q of %s is %q, want %q", format, path, got, want)
	}
}
