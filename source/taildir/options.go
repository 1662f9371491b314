package taildir

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"millrace/conf"
	"millrace/source"
	"millrace/source/internal/lines"
)

func init() {
	source.Types.Register(source.Spec{
		Type:    "TAILDIR",
		Aliases: []string{"org.apache.flume.source.taildir.TaildirSource"},
		Summary: "Follows growing files through rotation. Each line is an event.",
		New:     configure,
	})
}

type settings struct {
	groups []*group

	positionFile    string
	positionFileSet bool
	flumePositions  []flumePosition
	skipToEnd       bool
	backfill        bool

	lines.Rules
	recordWait time.Duration
	fileHeader string

	idleTimeout  time.Duration
	turnBatches  int64
	maxHeldBytes int64
}

func configure(o *conf.Options) source.Source {
	t := &tailer{}
	t.groups = configureGroups(o)
	t.positionFile = o.String("positionFile", "~/.flume/taildir_position.json", "Flume's positions. A start goes on from those that Flume has written since the last one. A clean stop writes the file, if it exists or this key is set.")
	if rest, ok := strings.CutPrefix(t.positionFile, "~/"); ok {
		t.positionFile = filepath.Join("/", os.Getenv("HOME"), rest)
	}
	t.positionFile, _ = filepath.Abs(t.positionFile) // fails only with no working directory
	t.positionFileSet = o.IsSet("positionFile")
	t.skipToEnd = o.Bool("skipToEnd", false, "On a group's first start, skips what its files already hold.")
	t.backfill = o.Bool("backfillGzip", false, "Reads matching `.gz` files too. Otherwise one is read only as the rotated form of a followed log.")

	t.Charset = lines.InputCharset(o)
	t.MaxLine = lines.Limit(o, "maxLineBytes", "16MiB", "A longer line is rejected, and a longer multi-line record is split between lines.")
	t.RecordStart = o.Regexp("multiline.start", "A line that matches begins an event; any other joins the one before.")
	t.recordWait = o.Duration("multiline.timeout", "5s", time.Millisecond, "The last event of a file is complete after this long without a write.")

	fileHeader := o.Bool("fileHeader", false, "Adds a header with the path at which the file matched.")
	if key := o.String("fileHeaderKey", "file", "That header's name."); fileHeader {
		t.fileHeader = key
	}
	t.OffsetHeader = o.Bool("byteOffsetHeader", false, "Adds the header `byteoffset`: where the line starts.")

	t.idleTimeout = o.Duration("idleTimeout", "120000", time.Millisecond, "A file that has been quiet this long is closed until it grows.")
	t.turnBatches = o.Count("maxBatchCount", 0, "Batches of 512 KiB from one file before the next has its turn. 0 is all that the file held when its turn began.")
	t.maxHeldBytes = o.Size("maxHeldBytes", "0", "Deleted files stay open until they are read. Past this size in all, the oldest is given up and counted as a gap. 0 is no limit.")
	o.Ignored("Reads are sized in bytes and woken by the kernel, and positions are saved with each checkpoint.",
		"batchSize", "writePosInterval", "cachePatternMatching", "backoffSleepIncrement", "maxBackoffSleep")
	return t
}

func configureGroups(o *conf.Options) (groups []*group) {
	names := o.RequiredList("filegroups", "The names of the file groups.")
	patterns := o.Map("filegroups", "A group's files: a folder, in which `*` and `**` are wildcards, then a regular expression for the whole file name.")
	headers := o.Map("headers", "Written `headers.GROUP.KEY`: a header for the events of one group.")
	for _, name := range names {
		key := "filegroups." + name
		i := slices.IndexFunc(patterns, func(p conf.Pair) bool { return p.Name == name })
		if i < 0 {
			o.Errorf(key, "missing; give the group's files, such as /var/log/shop/app.*")
			continue
		}
		g, err := newGroup(patterns[i].Value)
		if err != nil {
			o.Errorf(key, "%v", err)
			continue
		}
		if globLike.MatchString(filepath.Base(g.pattern)) {
			o.Warnf(key, "the file name is a regular expression, in which * repeats the character before it; for any text write .*")
		}
		for _, h := range headers {
			if header, ok := strings.CutPrefix(h.Name, name+"."); ok {
				g.headers = append(g.headers, conf.Pair{Name: header, Value: h.Value})
			}
		}
		groups = append(groups, g)
	}
	for prefix, pairs := range map[string][]conf.Pair{"filegroups.": patterns, "headers.": headers} {
		for _, p := range pairs {
			if name, _, _ := strings.Cut(p.Name, "."); !slices.Contains(names, name) {
				o.Warnf(prefix+p.Name, "ignored, because filegroups does not list that group")
			}
		}
	}
	return groups
}

var globLike = regexp.MustCompile(`(^|[^\\])[\w-]\*`)
