package hdfs

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"millrace/conf"
	"millrace/event"
	"millrace/internal/fsys"
	"millrace/sink/bucket"
	"millrace/sink/catalog"
	"millrace/sink/staging"
	"millrace/sink/store"
	"millrace/sink/store/hadoopconf"
)

const localEndpoint = "file://"

// configurePath reads the keys that say where an event goes, and returns the time zone.
func configurePath(o *conf.Options, c *staging.Config) *time.Location {
	pathText := o.Required("hdfs.path", "Where files go, with escapes: `hdfs://`, `webhdfs://`, `swebhdfs://`, `s3a://`, `file://`, `./relative`, or a path in Hadoop's `fs.defaultFS`.")
	prefixText := o.String("hdfs.filePrefix", "FlumeData", "Begins a file's name. Takes escapes.")
	zone := o.Zone("hdfs.timeZone", "The zone in which time escapes are worked out.")
	c.UseWriteTime = o.Bool("hdfs.useLocalTimeStamp", false, "Files events by when they are written instead of by their own time.")
	rounding := configureRounding(o)

	var below string
	var err error
	if pathText != "" {
		c.Endpoint, c.Root, below, err = locate(pathText)
	}
	dir, templateErr := bucket.Parse(below)
	pathErr := errors.Join(err, templateErr)
	if pathErr != nil {
		o.Errorf("hdfs.path", "%v", pathErr)
	}
	prefix, err := bucket.Parse(prefixText)
	if err != nil {
		o.Errorf("hdfs.filePrefix", "%v", err)
	}
	if name := path.Base(prefixText); name[0] == '.' || name[0] == '_' {
		o.Warnf("hdfs.filePrefix", "Hive and Spark skip files whose names begin with %c; begin it with a letter", name[0])
	}
	c.Router = bucket.NewRouter(dir, prefix, zone, rounding)

	if o.Bool("hdfs.successMarker", false, "Keeps books under `_millrace/`, and gives a bucket its `_SUCCESS` once every writer has delivered it.") {
		c.Layout = &catalog.Layout{Template: below, Zone: zone.String(), Rounding: rounding}
		if _, err := catalog.NewCalendar(catalog.Root{}, *c.Layout); err != nil && pathErr == nil && pathText != "" {
			o.Errorf("hdfs.successMarker", "%v; add one such as %%Y-%%m-%%d, or remove this key", err)
		} else if zone == time.Local {
			o.Errorf("hdfs.successMarker", "every writer must agree on when a bucket ends; set hdfs.timeZone")
		}
	}

	var b event.Batch
	sample := c.Router.Route(&b, b.Append(nil, 0), time.Now().UnixMilli())
	if slices.Contains(strings.Split(below+"/"+prefixText, "/"), "..") {
		o.Errorf("hdfs.path", "a .. after the first escape would leave the root; remove it")
	} else if c.Endpoint != localEndpoint && strings.Contains(c.Root+sample.Key, ":") {
		o.Errorf("hdfs.path", "HDFS allows no colon in the path or the file prefix; write %%H%%M, not %%H:%%M or %%c")
	}
	return zone
}

func configureRounding(o *conf.Options) bucket.Rounding {
	round := o.Bool("hdfs.round", false, "Rounds the time down before the escapes see it.")
	value := o.Count("hdfs.roundValue", 1, "The multiple to round to: 1 to 60, or for hours 1 to 24.")
	unitName := o.Choice("hdfs.roundUnit", "The field that is rounded.", "second", "minute", "hour")
	if !round {
		return bucket.Rounding{}
	}
	unit, most := map[string]time.Duration{"second": time.Second, "minute": time.Minute, "hour": time.Hour}[unitName], int64(60)
	if unit == time.Hour {
		most = 24
	}
	if value < 1 || value > most {
		o.Errorf("hdfs.roundValue", "must be from 1 to %d when the unit is %s", most, unitName)
	}
	return bucket.Rounding{Unit: unit, Value: min(value, most)}
}

// Locate reads a folder that is written as hdfs.path is, with no escapes. Nothing new is
// written there, so with no fs.defaultFS a path without a scheme can be a local one.
func Locate(text string) (store.Location, error) {
	if defaultFS, err := hadoopconf.DefaultFS(); strings.HasPrefix(text, "/") && defaultFS == "" && err == nil {
		text = localEndpoint + text
	}
	const percent = "\x00" // a published folder may have an escaped header value in its name
	endpoint, dir, _, err := locate(strings.ReplaceAll(text, "%", percent))
	return store.Location{Endpoint: endpoint, Path: strings.ReplaceAll(dir, percent, "%"),
		Settings: store.Settings{Disk: fsys.OS{}, CallTimeout: 30 * time.Second}}, err
}

// A password with a slash in it, as AWS makes them, ends the authority before its @.
var notAPort = regexp.MustCompile(`^[^[]*:.*\D`)

// locate divides a path into its store, its root there, and the template below the root.
func locate(text string) (endpoint, root, below string, err error) {
	if text == "." || strings.HasPrefix(text, "./") || strings.HasPrefix(text, "../") {
		root, below = bucket.Split(text)
		root, err = filepath.Abs(root)
		return localEndpoint, root, below, err
	}
	if strings.HasPrefix(text, "/") {
		defaultFS, err := hadoopconf.DefaultFS()
		if err != nil {
			return "", "", "", err
		}
		if defaultFS == "" {
			return "", "", "", errors.New("the path names no file system, and Hadoop's configuration has no fs.defaultFS; " +
				"begin it with hdfs://namenode:8020, or with file:// for the local disk, or set HADOOP_CONF_DIR")
		}
		if !strings.HasSuffix(defaultFS, "://") { // as file:// does
			defaultFS = strings.TrimSuffix(defaultFS, "/")
		}
		text = defaultFS + text
	}

	scheme, rest, found := strings.Cut(text, ":/")
	if !found || strings.ContainsAny(scheme, `/"'`) {
		return "", "", "", errors.New("expected a URL such as hdfs://namenode:8020/logs/%Y-%m-%d, or a path that begins with / or ./, without quotes")
	}
	authority := ""
	if after, ok := strings.CutPrefix(rest, "/"); ok {
		authority, rest, _ = strings.Cut(after, "/")
	}
	endpoint = strings.ToLower(scheme) + "://" + authority
	switch {
	case strings.Contains(authority, "@"), notAPort.MatchString(authority) && strings.Contains(rest, "@"):
		return "", "", "", errors.New("the URL cannot carry a user or password; set HADOOP_USER_NAME, the Kerberos keys or the fs.s3a keys")
	case strings.Contains(authority, "%"):
		return "", "", "", errors.New("escapes work only after the host and port")
	case strings.HasPrefix(endpoint, localEndpoint) && authority != "":
		return "", "", "", fmt.Errorf("file:// is followed by a host here; write file:///%s/… with three slashes, or ./ for a relative folder", authority)
	}
	root, below = bucket.Split("/" + rest)
	return endpoint, path.Clean(root), below, nil
}
