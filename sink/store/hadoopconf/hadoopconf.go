// Package hadoopconf reads Hadoop's own core-site.xml and hdfs-site.xml, and
// interprets the settings that a writer needs as Hadoop does.
package hadoopconf

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/htmlindex"

	"millrace/component"
)

// Conf holds settings as they were written. Get expands them.
type Conf map[string]string

const (
	maxIncludeDepth  = 8
	maxSubstitutions = 20 // as in Hadoop; ends a variable that refers to itself
)

// Load reads the files in HADOOP_CONF_DIR, else HADOOP_HOME/etc/hadoop, else
// /etc/hadoop/conf. A host without them has an empty Conf.
func Load() (Conf, error) {
	if dir := os.Getenv("HADOOP_CONF_DIR"); dir != "" {
		if _, err := os.Stat(dir); err != nil {
			return nil, component.WithRemedy(fmt.Errorf("HADOOP_CONF_DIR: %w", err),
				"point it at the directory that holds core-site.xml, or unset it")
		}
		return loadDir(dir)
	}
	if home := os.Getenv("HADOOP_HOME"); home != "" {
		dir := filepath.Join(home, "etc", "hadoop")
		if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
			return loadDir(dir)
		}
	}
	return loadDir("/etc/hadoop/conf")
}

func loadDir(dir string) (Conf, error) {
	l := loader{conf: Conf{}, final: map[string]bool{}}
	for _, name := range []string{"core-site.xml", "hdfs-site.xml"} {
		if err := l.load(filepath.Join(dir, name), true, 0); err != nil {
			return nil, err
		}
	}
	return l.conf, nil
}

type loader struct {
	conf  Conf
	final map[string]bool // settings that later ones may not replace
}

// element is a configuration, a property or an XInclude.
type element struct {
	XMLName  xml.Name
	Name     string    `xml:"name"`
	Value    string    `xml:"value"`
	Final    string    `xml:"final"`
	Href     string    `xml:"href,attr"`
	Fallback *element  `xml:"fallback"`
	Children []element `xml:",any"`
}

func (l loader) load(path string, optional bool, depth int) error {
	if depth > maxIncludeDepth {
		return fmt.Errorf("%s: includes are nested more than %d deep", path, maxIncludeDepth)
	}
	file, err := os.Open(path)
	if optional && errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	root, err := parse(file)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return l.apply(root, filepath.Dir(path), depth)
}

func parse(r io.Reader) (root element, err error) {
	decoder := xml.NewDecoder(r)
	decoder.CharsetReader = func(charset string, r io.Reader) (io.Reader, error) {
		encoding, err := htmlindex.Get(charset)
		if err != nil {
			return nil, err
		}
		return encoding.NewDecoder().Reader(r), nil
	}
	err = decoder.Decode(&root)
	return root, err
}

func (l loader) apply(e element, dir string, depth int) error {
	switch e.XMLName.Local {
	case "property":
		if name := strings.TrimSpace(e.Name); !l.final[name] {
			l.conf[name] = e.Value
			l.final[name] = strings.TrimSpace(e.Final) == "true"
		}
	case "include":
		path := strings.TrimPrefix(e.Href, "file:")
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		if _, err := os.Stat(path); err != nil && e.Fallback != nil {
			return l.apply(*e.Fallback, dir, depth)
		}
		return l.load(path, false, depth+1)
	default:
		for _, child := range e.Children {
			if err := l.apply(child, dir, depth); err != nil {
				return err
			}
		}
	}
	return nil
}

var variable = regexp.MustCompile(`\$\{([^}$ ]+)\}`)

// Get returns the first of the keys that is set, trimmed and with its
// variables expanded, or "". An unknown variable stays as it is.
func (c Conf) Get(keys ...string) string {
	for _, key := range keys {
		if value := strings.TrimSpace(c.expand(c[key])); value != "" {
			return value
		}
	}
	return ""
}

func (c Conf) expand(value string) string {
	for range maxSubstitutions {
		at := variable.FindStringSubmatchIndex(value)
		if at == nil {
			break
		}
		replacement, ok := c.lookUp(value[at[2]:at[3]])
		if !ok {
			break
		}
		value = value[:at[0]] + strings.TrimSpace(replacement) + value[at[1]:]
	}
	return value
}

// lookUp knows other settings, user.name, env.NAME, env.NAME-default and env.NAME:-default.
func (c Conf) lookUp(name string) (string, bool) {
	if name, ok := strings.CutPrefix(name, "env."); ok {
		name, fallback, hasFallback := strings.Cut(name, "-")
		name, evenIfEmpty := strings.CutSuffix(name, ":")
		if value, set := os.LookupEnv(name); set && (value != "" || !evenIfEmpty) {
			return value, true
		}
		return fallback, hasFallback
	}
	if name == "user.name" {
		if me, err := user.Current(); err == nil {
			return me.Username, true
		}
	}
	value, ok := c[name]
	return value, ok
}

// List returns the parts of a comma-separated setting.
func (c Conf) List(key string) []string {
	return strings.Fields(strings.ReplaceAll(c.Get(key), ",", " "))
}

// Is reports whether a setting has the given value, in any case.
func (c Conf) Is(key, value string) bool { return strings.EqualFold(c.Get(key), value) }
