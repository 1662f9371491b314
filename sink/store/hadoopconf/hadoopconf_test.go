package hadoopconf

import (
	"encoding/xml"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"millrace/testbed/rig"
)

func site(body string) string {
	return `<?xml version="1.0"?><?xml-stylesheet href="configuration.xsl"?>
<configuration xmlns:xi="http://www.w3.org/2001/XInclude">` + body + `</configuration>`
}

func property(name, value string) string {
	return "<property><name>" + name + "</name><value>" + value + "</value></property>"
}

func confDir(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	for name, text := range files {
		rig.Write(t, filepath.Join(dir, name), text)
	}
	return dir
}

func TestLoad(t *testing.T) {
	t.Setenv("HADOOP_CONF_DIR", confDir(t, t.TempDir(), map[string]string{
		"core-site.xml": site(property("\n a \n", "core") + `<!-- ` + property("commented", "x") + ` -->
			<property><name>fixed</name><value>core</value><final>true</final></property>
			<xi:include href="more.xml"/>
			<xi:include href="absent.xml"><xi:fallback>` + property("fallback", "used") + `</xi:fallback></xi:include>`),
		"more.xml":      `<?xml version="1.0" encoding="ISO-8859-1"?><configuration>` + property("latin", "caf\xe9") + `</configuration>`,
		"hdfs-site.xml": site(property("a", "hdfs") + property("fixed", "hdfs")),
	}))
	got, err := Load()
	if want := (Conf{"a": "hdfs", "fixed": "core", "latin": "café", "fallback": "used"}); err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestLoadErrorsNameTheFile(t *testing.T) {
	for text, want := range map[string]string{
		"<configuration><property>":                "core-site.xml",
		site(`<xi:include href="absent.xml"/>`):    "absent.xml",
		site(`<xi:include href="core-site.xml"/>`): "nested",
	} {
		t.Setenv("HADOOP_CONF_DIR", confDir(t, t.TempDir(), map[string]string{"core-site.xml": text}))
		if _, err := Load(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q in it", text, err, want)
		}
	}
	t.Setenv("HADOOP_CONF_DIR", filepath.Join(t.TempDir(), "typo"))
	if _, err := Load(); err == nil || !strings.Contains(err.Error(), "HADOOP_CONF_DIR") {
		t.Errorf("got %v for a missing directory", err)
	}
}

func TestDefaultFS(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HADOOP_CONF_DIR", "")
	t.Setenv("HADOOP_HOME", home)
	for body, want := range map[string]string{
		"": "",
		property("fs.defaultFS", "\n  hdfs://nn:9000/\n"):                 "hdfs://nn:9000",
		property("fs.defaultFS", "hdfs://${ns}") + property("ns", "east"): "hdfs://east",
		property("fs.default.name", "nn:9000"):                            "hdfs://nn:9000",
		property("fs.defaultFS", "file:///"):                              "file://",
		property("fs.defaultFS", "viewfs://all"):                          "error",
	} {
		confDir(t, filepath.Join(home, "etc", "hadoop"), map[string]string{"core-site.xml": site(body)})
		got, err := DefaultFS()
		if err != nil && strings.Contains(err.Error(), "viewfs mount tables are not supported") {
			got, err = "error", nil
		}
		if err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", body, got, err, want)
		}
	}
}

func TestVariables(t *testing.T) {
	t.Setenv("SET", "set")
	t.Setenv("EMPTY", "")
	for value, want := range map[string]string{
		"${a}-${b}":           "1-1",
		"${key${a}}":          "nested",
		"${unknown}":          "${unknown}",
		"${self}":             "${self}",
		"${env.SET:-other}":   "set",
		"${env.EMPTY:-other}": "other",
		"${env.EMPTY-other}":  "",
		"${env.NOT_SET-a-b}":  "a-b",
		"${env.NOT_SET}":      "${env.NOT_SET}",
	} {
		conf := Conf{"x": value, "a": " 1 ", "b": "${a}", "key1": "nested", "self": "${self}"}
		if got := conf.Get("x"); got != want {
			t.Errorf("%s: got %q, want %q", value, got, want)
		}
	}
}

func TestNameNodes(t *testing.T) {
	conf := Conf{
		"fs.defaultFS":                     "hdfs://east",
		"dfs.nameservices":                 "east, west",
		"dfs.ha.namenodes.east":            "a,\n b",
		"dfs.namenode.rpc-address.east.a":  "a:9000",
		"dfs.namenode.rpc-address.east.b":  "b",
		"dfs.namenode.http-address.east.a": "a:50070",
		"dfs.namenode.http-address.east.b": "b",
		"dfs.namenode.rpc-address.west":    "w:1",
	}
	check := func(conf Conf, url, want string) {
		t.Helper()
		scheme, authority, _ := strings.Cut(url, "://")
		got, err := conf.NameNodes(scheme, authority)
		if err == nil && strings.Join(got, " ") != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %q, %v; want %q", url, got, err, want)
		}
	}
	check(conf, "hdfs://", "a:9000 b:8020")
	check(conf, "hdfs://east:8020", "a:9000 b:8020")
	check(conf, "webhdfs://", "a:50070 b:9870")
	check(conf, "swebhdfs://east", "set dfs.namenode.https-address.east.a")
	check(conf, "hdfs://west", "w:1")
	check(conf, "swebhdfs://x,[::1],y:1", "x:9871 [::1]:9871 y:1")
	check(conf, "hdfs://x:port", "is not a NameNode's")
	check(conf, "hdfs://${unset}", "is not a NameNode's")
	check(Conf{}, "hdfs://", "names no NameNode")
	check(Conf{"fs.defaultFS": "s3a://bucket"}, "hdfs://", "names no NameNode")
	check(Conf{"fs.defaultFS": "hdfs://nn:8020"}, "webhdfs://", "names no NameNode")
	check(Conf{"fs.defaultFS": "viewfs://all"}, "hdfs://", "viewfs")
}

func TestLayout(t *testing.T) {
	if got, err := (Conf{}).Layout(); err != nil || got != (Layout{Umask: 0o022}) {
		t.Errorf("the default is %+v, %v", got, err)
	}
	conf := Conf{"fs.permissions.umask-mode": "a+rwx,g-w,o=", "dfs.replication": "2", "dfs.block.size": "64M"}
	if got, err := conf.Layout(); err != nil || got != (Layout{0o027, 2, 64 << 20}) {
		t.Errorf("got %+v, %v", got, err)
	}
	for key, values := range map[string][]string{
		"fs.permissions.umask-mode": {"088", "1777", "u=q"},
		"dfs.replication":           {"0", "-1", "three", "70000"},
		"dfs.blocksize":             {"0", "m", "1mb", "8e"},
	} {
		for _, value := range values {
			if _, err := (Conf{key: value}).Layout(); err == nil || !strings.Contains(err.Error(), key) {
				t.Errorf("%s=%s: got %v", key, value, err)
			}
		}
	}
}

// Any layout, written in any of its spellings, is read back unchanged.
func TestLayoutRoundTrip(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		count, unit := 1+random.Int64N(999), random.IntN(4)
		want := Layout{fs.FileMode(random.IntN(0o1000)), 1 + random.IntN(512), count << (10 * unit)}
		umask := fmt.Sprintf("%03o", uint32(want.Umask))
		if allowed := want.DirMode().String(); random.IntN(2) == 0 {
			umask = strings.ReplaceAll(fmt.Sprintf("u=%s,g=%s,o=%s", allowed[1:4], allowed[4:7], allowed[7:]), "-", "")
		}
		pad := func(s string) string {
			return strings.Repeat("\n ", random.IntN(3)) + s + strings.Repeat("\t", random.IntN(3))
		}
		conf, err := parseText(site(property(pad("fs.permissions.umask-mode"), pad(umask)) +
			property("dfs.replication", pad("${n}")) + property("n", pad(fmt.Sprint(want.Replication))) +
			property("dfs.blocksize", pad(fmt.Sprint(count, []string{"", "k", "M", "g"}[unit])))))
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if got, err := conf.Layout(); err != nil || got != want {
			t.Fatalf("seed %d: %q gave %+v, %v; want %+v", seed, conf, got, err, want)
		}
	}
}

// parseText reads one file, at a depth that lets it include no other.
func parseText(text string) (Conf, error) {
	root, err := parse(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	l := loader{Conf{}, map[string]bool{}}
	return l.conf, l.apply(root, "", maxIncludeDepth)
}

func FuzzSettings(f *testing.F) {
	f.Add("hdfs://${ns}", "u=rwx,g=rx,o=", "128m")
	f.Add("a:1,[::1]", "022", "${dfs.blocksize}${dfs.blocksize}")
	f.Fuzz(func(t *testing.T, defaultFS, umask, size string) {
		var body strings.Builder
		for name, value := range map[string]string{"fs.defaultFS": defaultFS, "fs.permissions.umask-mode": umask, "dfs.blocksize": size, "ns": "east"} {
			var escaped strings.Builder
			rig.Must(t, xml.EscapeText(&escaped, []byte(value)))
			body.WriteString(property(name, escaped.String()))
		}
		conf, err := parseText(site(body.String()))
		rig.Must(t, err)
		if layout, err := conf.Layout(); err == nil && (layout.Umask > 0o777 || layout.BlockSize < 0) {
			t.Errorf("accepted %+v", layout)
		}
		addresses, _ := conf.NameNodes("hdfs", "")
		for _, address := range addresses {
			if _, _, err := net.SplitHostPort(address); err != nil {
				t.Error(err)
			}
		}
	})
}
